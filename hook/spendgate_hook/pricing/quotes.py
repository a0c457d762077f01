"""Asking a service, for free, what a request would cost."""

from __future__ import annotations

from urllib.parse import quote

from spendgate_hook.core.money import PER_USD, read_amount
from spendgate_hook.core.record import Json, Record
from spendgate_hook.core.values import dig
from spendgate_hook.pricing.endpoints import Endpoint, profile_at
from spendgate_hook.pricing.estimates import estimate_at, read_inputs, sizes_asked
from spendgate_hook.pricing.free_routes import fits, is_free_route
from spendgate_hook.pricing.request_models import is_readable, request_model
from spendgate_hook.pricing.table import Price, find_price

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

# The client's key goes with the question, so a host that a user has added is never asked for.
_SUME_HOSTS = ("api.sume.com", "api.open.sume.com", "api.dev.sume.com")
_HIGGSFIELD_HOSTS = ("api.higgsfield.ai", "platform.higgsfield.ai")
_FAL_HOSTS = ("fal.run", "queue.fal.run", "falrun.com", "queue.falrun.com")
# Sume's estimate ignores a field that it does not know, so it gets the main names.
_SUME_ALIASES = {"n": "num_images", "duration_seconds": "duration"}
_SUME_DELIVERY = ("model", "mode", "webhook_url", "wait_timeout_seconds", "metadata")
# Any other unit, such as a second of compute, cannot be counted beforehand.
_FAL_UNITS = {"image": "image", "megapixel": "megapixel", "second": "second", "video": "clip"}


class QuoteRequest(Record):
    method: str
    host: str
    target: str  # the path, percent-encoded, and the query
    body: Json | None = None


def quote_request(endpoint: Endpoint, fields: Json, policy: Policy) -> QuoteRequest | None:
    if not is_readable(endpoint, fields) or is_free_route(endpoint, policy):
        return None
    host = endpoint.host
    model = request_model(endpoint, profile_at(host, policy) or "", fields)
    if not model:
        return None
    if host in _SUME_HOSTS and fits(endpoint.segments, ("v1/*-router/generate",)):
        inputs = {_SUME_ALIASES.get(k, k): v for k, v in fields.items() if k not in _SUME_DELIVERY}
        body = {"model": model, "input": inputs}
        return QuoteRequest(method="POST", host=host, target="/v1/open/estimate", body=body)
    if host in _HIGGSFIELD_HOSTS:
        target = f"/estimate{quote(endpoint.path)}"
        return QuoteRequest(method="POST", host=host, target=target, body=fields)
    if host in _FAL_HOSTS:
        price = find_price("fal", model, policy)
        if not (price and price.is_own):
            target = f"/v1/models/pricing?endpoint_id={quote(model)}"
            return QuoteRequest(method="GET", host="api.fal.ai", target=target)
    return None


def read_quote(endpoint: Endpoint, fields: Json, body: object, policy: Policy) -> int | None:
    """Return the price of the whole request. No paid request is believed to cost nothing."""
    if endpoint.host in _SUME_HOSTS:
        exact = read_amount(dig(body, "data.usd_micros"), PER_USD)
        return exact or read_amount(dig(body, "data.usd")) or None
    if endpoint.host in _HIGGSFIELD_HOSTS:
        return read_amount(dig(body, "usd")) or None
    if endpoint.host in _FAL_HOSTS:
        return _fal_quote(request_model(endpoint, "fal", fields), fields, body, policy)
    return None


def _fal_quote(model: str | None, fields: Json, body: object, policy: Policy) -> int | None:
    """fal gives one price for a model, and bills a higher resolution as more units of it."""
    rows = dig(body, "prices")
    rows = rows if isinstance(rows, list) else []
    row = next((row for row in rows if dig(row, "endpoint_id") == model), None)
    per = _FAL_UNITS.get(str(dig(row, "unit")).removesuffix("s"))
    if not (per and read_amount(dig(row, "unit_price")) and dig(row, "currency") == "USD"):
        return None
    inputs = read_inputs(fields)
    listed = find_price("fal", model, policy) or Price()
    rates = {"": float(dig(row, "unit_price"))}
    amount = estimate_at(listed.but(per=per, rates=rates), inputs)
    by_table = estimate_at(listed, inputs)
    if amount is not None and by_table is not None:
        return amount if amount >= by_table else None
    if per != "megapixel" and sizes_asked(inputs) and ("resolution" in inputs or listed.rates):
        return None
    return amount
