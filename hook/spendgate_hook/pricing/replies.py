"""Reading money out of a server's reply. What cannot be read is unknown, never zero."""

from __future__ import annotations

import json

from spendgate_hook.core.charge import Reply
from spendgate_hook.core.money import PER_USD, read_amount
from spendgate_hook.core.values import dig, storable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Replies

_PER_USD = {"usd": 1, "cents": 100, "micros": PER_USD}  # by the ending of a key in the policy
_LONGEST_JOB_ID = 200  # anything longer is content, which must not reach the ledger unmasked


def read_reply(response: object, paths: Replies, is_poll: bool) -> Reply:
    body = _body(response)
    job = _first(body, paths.job)
    if job is None and is_poll:
        job = _first(body, paths.polled_job)
    reply = Reply(quote=_amount(body, paths, "quote"), bill=_final_bill(body, paths))
    if job_id(job):
        return reply.but(job=job_id(job), failed=_has_failed_for_free(body, paths))
    error = _first(body, paths.error)
    if job is None and error in paths.no_job_errors:
        return reply.but(refusal=str(error))
    return reply


def _final_bill(body: object, paths: Replies) -> int | None:
    if paths.final and _first(body, paths.final) is not True:
        return None
    bill = _amount(body, paths, "billed")
    refunded = _amount(body, paths, "refunded")
    has_failed = _first(body, paths.status) in paths.failed_statuses
    # Any other refund may be the unused part of a reservation, and so is not off the bill.
    if has_failed and refunded and bill in (None, refunded):
        return 0
    return bill


def _has_failed_for_free(body: object, paths: Replies) -> bool:
    speaks_of_money = _amount(body, paths, "billed") is not None
    speaks_of_money = speaks_of_money or _first(body, paths.final) is not None
    return not speaks_of_money and _first(body, paths.refunded_status) in paths.failed_statuses


def job_id(job: object) -> str | None:
    """An address is none: it may be signed, and so a secret."""
    if type(job) in (str, int) and 0 < len(str(job)) <= _LONGEST_JOB_ID and "://" not in str(job):
        return storable(str(job))
    return None


def _first(body: object, paths: list[str]) -> object:
    for path in paths:
        if (value := dig(body, path)) is not None:
            return value
    return None


def _amount(body: object, paths: Replies, name: str) -> int | None:
    for unit, per_usd in _PER_USD.items():
        amount_micros = read_amount(_first(body, getattr(paths, f"{name}_{unit}")), per_usd)
        if amount_micros is not None:
            return amount_micros
    return None


def _body(response: object) -> object:
    """Unwrap text blocks, a JSON string, or a command's output."""
    if isinstance(response, dict):
        response = response.get("stdout", response.get("content", response))
    if isinstance(response, list):
        texts = [block.get("text") for block in response if isinstance(block, dict)]
        return next(filter(None, map(_body, texts)), None)
    if isinstance(response, str):
        try:
            # An error has a preamble, and a command may print more after its JSON.
            return json.JSONDecoder().raw_decode(response, max(0, response.find("{")))[0]
        except (ValueError, RecursionError):
            return None
    return response
