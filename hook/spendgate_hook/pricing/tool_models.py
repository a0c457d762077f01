"""Which model a call to an MCP tool runs."""

from __future__ import annotations

from spendgate_hook.core.charge import ToolRef
from spendgate_hook.core.record import Json
from spendgate_hook.core.values import dig

SPEECH_MODEL = "eleven_multilingual_v2"  # ElevenLabs' default, and no other costs more
_MODEL_PATHS = ("endpoint_id", "model_id", "app_id", "model", "payload.model", "params.model")
_PREDICTIONS = ("create_predictions", "create_models_predictions")


def tool_model(ref: ToolRef, arguments: Json) -> str | None:
    if ref.profile == "replicate":
        if arguments.get("endpoint_name") in _PREDICTIONS and ref.name == "invoke_api_endpoint":
            return replicate_model(arguments.get("args"))
        return replicate_model(arguments) if ref.name in _PREDICTIONS else None
    model = first_name(arguments, _MODEL_PATHS)
    if model is None and (ref.profile, ref.name) == ("elevenlabs", "text_to_speech"):
        return SPEECH_MODEL
    return model


def replicate_model(fields: object) -> str | None:
    """A version is owner/name, owner/name:id, or only the id."""
    owner, name = first_name(fields, ("model_owner",)), first_name(fields, ("model_name",))
    version = first_name(fields, ("version",))
    if version:
        return version.partition(":")[0]
    return f"{owner}/{name}" if owner and name else None


def first_name(fields: object, paths: tuple[str, ...]) -> str | None:
    names = (dig(fields, path) for path in paths)
    return next((name for name in names if name and isinstance(name, str)), None)
