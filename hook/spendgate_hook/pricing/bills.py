"""What a service's HTTP reply says of a job and its cost. What cannot be read is unknown."""

from __future__ import annotations

from collections.abc import Callable

from spendgate_hook.core.charge import Reply
from spendgate_hook.core.money import read_amount
from spendgate_hook.core.values import dig
from spendgate_hook.pricing.endpoints import Endpoint, profile_at
from spendgate_hook.pricing.free_routes import fits, is_free_route
from spendgate_hook.pricing.replies import job_id, read_reply
from spendgate_hook.pricing.table import Price, find_price
from spendgate_hook.pricing.token_bills import gemini_bill, openai_bill, unit_bill
from spendgate_hook.pricing.tool_models import SPEECH_MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_POLLS = {
    "runway": ("v1/tasks/*",),
    "replicate": ("v1/predictions/*",),
    "higgsfield": ("requests/*/status",),
    "sume": ("v1/jobs/*", "v1/jobs/*/status", "v1/jobs/*/result", "v1/jobs/*/cancel"),
    "fal": tuple(
        f"{model}/requests/*{end}" for model in ("*/*", "*/*/*") for end in ("", "/response")
    ),
}
_RUNWAY_CREDITS_PER_USD = 100
_HIGGSFIELD_REFUNDS = ("failed", "nsfw", "canceled")
_TIMED_OUT = 408  # the work may have begun


def is_poll(endpoint: Endpoint, policy: Policy) -> bool:
    """Say whether a free request's reply may hold a bill or a failure."""
    profile = profile_at(endpoint.host, policy)
    if profile is None or endpoint.is_mcp or not is_free_route(endpoint, policy):
        return False
    if endpoint.method != "GET" and endpoint.segments[-1] != "cancel":
        return False
    if profile in _POLLS:
        return fits(endpoint.segments, _POLLS[profile])
    return profile in policy.servers and bool(policy.servers[profile].replies.job)


def read_http_reply(
    endpoint: Endpoint,
    status: int,
    headers: dict[str, str],
    body: object,
    model_of_job: Callable[[str], str | None],
    model: str | None,
    policy: Policy,
) -> Reply:
    """Read the reply to a paid request or a poll. An event stream's body is a list."""
    profile = profile_at(endpoint.host, policy)
    was_free = is_free_route(endpoint, policy)
    if profile is None or (was_free and not is_poll(endpoint, policy)):
        return Reply()
    is_refusal = 400 <= status < 500 and status != _TIMED_OUT
    if is_refusal and not was_free:
        if headers.get("x-fal-billable-units", "0") == "0":
            return Reply(refusal=f"HTTP {status}")
    elif not 200 <= status < 300:
        return Reply()
    events = body if isinstance(body, list) else [body]
    last = events[-1] if events else None

    def price_of(job: str | None) -> Price:
        name = model_of_job(job) if was_free and job else model
        return find_price(profile, name, policy) or Price()

    if endpoint.is_mcp and profile in policy.servers:
        return read_reply(dig(last, "result"), policy.servers[profile].replies, was_free)
    if profile == "openai":
        return Reply(bill=openai_bill(endpoint, events, price_of(None)))
    if profile == "gemini":
        return Reply(bill=gemini_bill(events, price_of(None)))
    if profile == "elevenlabs":
        return Reply(bill=_elevenlabs_bill(headers, price_of(None), policy))
    if profile == "fal":
        job = _fal_job(endpoint) if was_free else job_id(dig(last, "request_id"))
        bill = unit_bill(headers.get("x-fal-billable-units"), price_of(job).billed_unit)
        return Reply(job=job, bill=bill)
    if profile == "replicate":
        return _replicate_reply(last, price_of)
    return _job_reply(profile, last, was_free, policy)


def _job_reply(profile: str, body: object, was_free: bool, policy: Policy) -> Reply:
    if profile == "runway":
        return Reply(
            job=job_id(dig(body, "id")),
            quote=read_amount(dig(body, "estimatedCost.credits"), _RUNWAY_CREDITS_PER_USD) or None,
            bill=read_amount(dig(body, "cost.credits"), _RUNWAY_CREDITS_PER_USD),
        )
    if profile == "higgsfield":
        failed = dig(body, "status") in _HIGGSFIELD_REFUNDS
        return Reply(job=job_id(dig(body, "request_id")), failed=failed)
    if profile == "sume":  # without its envelope, a reply is what the command line prints
        body = dig(body, "data") or body
    if profile in policy.servers:
        return read_reply(body, policy.servers[profile].replies, was_free)
    return Reply()


def _fal_job(endpoint: Endpoint) -> str | None:
    segments = endpoint.segments
    return job_id(segments[segments.index("requests", 2) + 1])


def _replicate_reply(body: object, price_of: Callable[[str | None], Price]) -> Reply:
    """A failed run is free on a public model, as the table's are, but not on a private one."""
    job = job_id(dig(body, "id"))
    if dig(body, "status") != "failed":
        return Reply(job=job)
    price = price_of(job)
    return Reply(job=job, failed=bool(price.rates) and not price.is_own)


def _elevenlabs_bill(headers: dict[str, str], price: Price, policy: Policy) -> int | None:
    """The header counts credits, and a credit buys one character from the standard model."""
    standard = find_price("elevenlabs", SPEECH_MODEL, policy)
    if price.is_own or standard is None or standard.per != "character":
        return None
    return unit_bill(headers.get("character-cost"), standard.rates[""])
