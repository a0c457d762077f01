"""Telling a text or embedding call from one that asks the same endpoint for media."""

from __future__ import annotations

from spendgate_hook.core.record import Json
from spendgate_hook.pricing.endpoints import Endpoint
from spendgate_hook.pricing.free_routes import fits

_TEXT_ROUTES = {
    "openai": ("v1/responses", "v1/chat/completions", "v1/agents/**"),
    "gemini": (
        *("v1*/*odels/*:generateContent", "v1*/*odels/*:streamGenerateContent"),  # or tunedModels
        *("v1*/models/*:batchGenerateContent", "v1*/interactions"),
        *("v1*/openai/chat/completions", "v1*/chat/completions"),
    ),
}
_TEXT_BATCHES = (
    *("/v1/responses", "/v1/chat/completions", "/v1/completions"),
    *("/v1/embeddings", "/v1/moderations"),
)
# Gemini's media models need not be asked for media, so a family that is new to us is held.
_GEMINI_TEXT_FAMILIES = ("gemini-", "gemma-", "learnlm-", "deep-research-", "tunedmodels/")
_MEDIA_WORDS = (
    *("image", "banana", "dall-e", "video", "sora", "veo", "omni"),
    *("audio", "tts", "speech", "transcribe", "music", "lyria", "realtime", "live"),
)
_MEDIA = ("image", "audio", "video")
_TEXT_MODALITY = ("text", "1")  # Google's older clients send an enum's number
_MEDIA_SETTINGS = ("imageconfig", "speechconfig", "videoconfig")
# Under these the keys are the caller's own: a schema, or a function's arguments and result.
_CALLERS_OWN = ("properties", "args", "arguments", "response", "result", "metadata")


def is_text_call(endpoint: Endpoint, profile: str, model: str | None, fields: Json) -> bool:
    if profile == "openai" and endpoint.segments == ["v1", "batches"]:
        return fields.get("endpoint") in _TEXT_BATCHES
    if not fits(endpoint.segments, _TEXT_ROUTES.get(profile, ())):
        return False
    name = (model or "").lower()
    if profile == "gemini" and not name.startswith(_GEMINI_TEXT_FAMILIES):
        return False
    return not any(word in name for word in _MEDIA_WORDS) and not _asks_for_media(fields)


def _asks_for_media(fields: Json) -> bool:
    """Look at every depth, since a batch or an agent nests whole requests."""
    pending: list[object] = [fields]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            for key, inner in value.items():
                if _is_media_setting(key.replace("_", "").lower(), inner):
                    return True
                if key not in _CALLERS_OWN:
                    pending.append(inner)
    return False


def _is_media_setting(key: str, value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    if key == "type":
        return value == "image_generation"
    if key.endswith("modalities"):
        return any(item and str(item).lower() not in _TEXT_MODALITY for item in items)
    if key == "responseformat":
        return any(map(_is_media_format, items))
    return key in _MEDIA_SETTINGS and bool(value)


def _is_media_format(value: object) -> bool:
    return isinstance(value, dict) and (
        value.get("type") in _MEDIA or any(kind in value for kind in _MEDIA)
    )
