"""The requests that are known to be free from their method and path alone."""

from __future__ import annotations

from fnmatch import fnmatchcase

from spendgate_hook.pricing.endpoints import Endpoint, tables_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_STARTS_NOTHING = ("GET", "HEAD", "OPTIONS", "DELETE")
# In these routes * stays within a segment, and a last ** stands for any more, or none.
_OAUTH = ("token", "register", "authorize", "revoke", "oauth/**", "oauth2/**")
_FAL_POLLS = ("requests/*", "requests/*/status/**", "requests/*/response", "requests/*/cancel")
_FREE_WRITES = {
    "openai": (
        *("v1/files", "v1/uploads/**", "v1/vector_stores/**", "v1/containers/**", "v1/skills/**"),
        *("v1/embeddings", "v1/moderations", "v1/completions", "v1/decisions", "v1/evals/**"),
        *("v1/responses/input_tokens", "v1/responses/compact", "v1/responses/*/cancel"),
        *("v1/conversations/**", "v1/assistants/**", "v1/threads/**", "v1/chat/completions/*"),
        *("v1/batches/*/cancel", "v1/fine_tuning/jobs/*/cancel", "v1/fine_tuning/jobs/*/pause"),
        *("v1/realtime/calls/*/hangup", "v1/realtime/calls/*/reject", "v1/chatkit/**"),
        *("v1/live/sessions/*/hangup", "v1/live/sessions/*/reject", "v1/audio/voice_consents/**"),
        *("v1/organization/**", "v1/projects/**", "v1/webhook_endpoints/**", "v1/vaults/**"),
        "v1/traces/ingest",
    ),
    "gemini": (
        *("upload/v1*/**", "v1*/files", "v1*/files:register", "v1*/fileSearchStores/**"),
        *("v1*/models/*:countTokens", "v1*/models/*:embedContent", "v1*/openai/embeddings"),
        *("v1*/models/*:batchEmbedContents", "v1*/models/*:asyncBatchEmbedContent"),
        *("v1*/cachedContents/**", "v1*/batches/*:cancel", "v1*/interactions/*/cancel"),
        *("v1*/decisions", "v1*/webhooks/**"),
    ),
    "fal": ("storage/**", "tokens", "tokens/**", "v1/models/pricing/estimate"),
    "elevenlabs": (
        *("v1/pronunciation-dictionaries/**", "v1/voices/*/settings/edit", "v1/similar-voices"),
        *("v1/workspace/analytics/**", "v1/convai/conversations/*/stop"),
    ),
}
_TEXT_SOCKETS = {"openai": ("v1/responses",)}


def is_free_route(endpoint: Endpoint, policy: Policy) -> bool:
    tables = tables_at(endpoint.host, policy)
    if not tables:
        return True
    if not endpoint.is_plain:
        return False
    profile, _ = tables[0]
    path = "/" + "/".join(endpoint.segments)
    listed = [pattern for _, table in tables for pattern in table.free_paths]
    if endpoint.is_upgrade:  # a wildcard was hardly written with a socket in mind
        return path in listed or fits(endpoint.segments, _TEXT_SOCKETS.get(profile, ()))
    if any(fnmatchcase(path, pattern) for pattern in listed):
        return True
    if profile in policy.apis and any(
        fnmatchcase(path, p) for p in policy.apis[profile].paid_paths
    ):
        return False
    if runs_fal_models(endpoint, profile):  # on any method
        return endpoint.method == "OPTIONS" or path == "/" or _is_fal_poll(endpoint)
    if endpoint.method in _STARTS_NOTHING:
        return profile != "gemini" or not _is_gemini_action(endpoint)
    if endpoint.host.startswith("mcp.") and fits(endpoint.segments, _OAUTH):
        return True
    return fits(endpoint.segments, _FREE_WRITES.get(profile, ()))


def fits(segments: list[str], routes: tuple[str, ...]) -> bool:
    return any(_fits(segments, route.split("/")) for route in routes)


def _fits(segments: list[str], route: list[str]) -> bool:
    if route[-1] == "**":
        route = route[:-1]
        segments = segments[: len(route)]
    return len(segments) == len(route) and all(map(fnmatchcase, segments, route))


def runs_fal_models(endpoint: Endpoint, profile: str) -> bool:
    return profile == "fal" and not endpoint.host.endswith(".fal.ai")


def _is_fal_poll(endpoint: Endpoint) -> bool:
    """The queue keeps its requests under the model's name, which has two segments or more."""
    if not endpoint.host.startswith("queue.") or endpoint.method not in ("GET", "HEAD"):
        return False
    segments = endpoint.segments
    return any(fits(segments[start:], _FAL_POLLS) for start in range(2, len(segments)))


def _is_gemini_action(endpoint: Endpoint) -> bool:
    """Google lets a header turn a GET into the POST that models/M:generateContent needs."""
    return fits(endpoint.segments, ("v1*/models/*:*",))
