"""Which model a request runs, and what the table makes of it."""

from __future__ import annotations

from spendgate_hook.core.record import Json
from spendgate_hook.pricing.endpoints import Endpoint
from spendgate_hook.pricing.estimates import estimate
from spendgate_hook.pricing.free_routes import fits
from spendgate_hook.pricing.tool_models import SPEECH_MODEL, first_name, replicate_model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_DEFAULT_MODELS = {
    "openai": {"v1/videos": "sora-2"},
    "elevenlabs": {"v1/text-to-speech/**": SPEECH_MODEL, "v1/text-to-dialogue/**": "eleven_v3"},
}
_IMAGEN_COUNT = 4  # what models/M:predict makes unless it is told


def is_readable(endpoint: Endpoint, fields: Json) -> bool:
    """Whether the fields are all that the request asks. Unread, a body stands as one `body`."""
    has_body = endpoint.method == "POST" and not endpoint.is_upgrade
    return has_body and endpoint.is_plain and fields.keys() != {"body"}


def request_model(endpoint: Endpoint, profile: str, fields: Json) -> str | None:
    segments = endpoint.segments
    if endpoint.host.startswith("mcp."):
        return None
    if profile in ("fal", "higgsfield"):
        return "/".join(segments).removesuffix("/stream")
    if profile == "replicate":
        return _replicate_model(segments, fields)
    if profile == "gemini" and ":" in endpoint.path:
        return "/".join(segments[1:]).rpartition(":")[0].removeprefix("models/")
    if model := first_name(fields, ("model", "model_id", "agent")):
        return model.removeprefix("models/")
    defaults = _DEFAULT_MODELS.get(profile, {})
    return next((model for route, model in defaults.items() if fits(segments, (route,))), None)


def model_in_address(endpoint: Endpoint, profile: str) -> str | None:
    """Return the model where no body could name another."""
    model = request_model(endpoint, profile, {})
    return model if model and model in endpoint.path else None


def _replicate_model(segments: list[str], fields: Json) -> str | None:
    if fits(segments, ("v1/models/*/*/predictions",)):
        return "/".join(segments[2:4])
    if fits(segments, ("v1/deployments/*/*/predictions",)):
        return "/".join(segments[1:4])  # its hardware is billed, whichever model it runs
    if segments == ["v1", "predictions"]:
        return replicate_model(fields)
    return None


def request_estimate(endpoint: Endpoint, profile: str, fields: Json, policy: Policy) -> int | None:
    if not is_readable(endpoint, fields):
        return None
    if profile == "openai":
        if fields.get("output_format") in ("gif", "svg"):  # billed by frame, or for a second model
            return None
        if fields.get("size") == "auto":
            fields = fields | {"size": None}
    if profile == "gemini":
        if endpoint.path.endswith(":batchGenerateContent"):
            return None
        fields = _with_gemini_counts(endpoint, fields)
    return estimate(profile, request_model(endpoint, profile, fields), fields, policy)


def _with_gemini_counts(endpoint: Endpoint, fields: Json) -> Json:
    instances, parameters = fields.get("instances"), fields.get("parameters")
    if isinstance(instances, list):
        fields = fields | {"batch_size": len(instances)}
    has_count = isinstance(parameters, dict) and "sampleCount" in parameters
    if endpoint.path.endswith(":predict") and not has_count:
        return fields | {"sampleCount": _IMAGEN_COUNT}
    return fields
