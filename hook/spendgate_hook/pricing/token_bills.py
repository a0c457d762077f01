"""Pricing the tokens that OpenAI and Gemini report. A kind without a price leaves it unknown."""

from __future__ import annotations

from spendgate_hook.core.money import read_amount
from spendgate_hook.core.values import dig
from spendgate_hook.pricing.endpoints import Endpoint
from spendgate_hook.pricing.free_routes import fits
from spendgate_hook.pricing.sizes import quantity
from spendgate_hook.pricing.table import Price

# What a reply's tokens are, if it does not say. Not /v1/responses: its usage leaves out the images.
_OPENAI_KINDS = {
    "v1/images/*": ("in image", "out image"),
    "v1/audio/speech": ("in text", "out audio"),
    "v1/audio/transcriptions": ("in audio", "out text"),
    "v1/chat/completions": ("in audio", "out audio"),
}
_KINDS = ("text", "image", "audio", "video")

_Counts = list[tuple[str, object]]


def openai_bill(endpoint: Endpoint, events: list[object], price: Price) -> int | None:
    kinds = [both for route, both in _OPENAI_KINDS.items() if fits(endpoint.segments, (route,))]
    usages = [usage for event in events if (usage := dig(event, "usage"))]
    if not kinds or not usages or any(dig(event, "svg_usage") for event in events):
        return None
    if dig(usages[-1], "type") == "duration":
        return unit_bill(dig(usages[-1], "seconds"), price.billed_unit)
    usual_in, usual_out = kinds[0]
    usd = []
    for usage in usages:  # a stream of several images reports each
        usd.append(_openai_side(usage, ("input", "prompt"), usual_in, price))
        usd.append(_openai_side(usage, ("output", "completion"), usual_out, price))
    return _total(usd)


def _openai_side(usage: object, names: tuple[str, str], usual: str, price: Price) -> float | None:
    name = names[0] if dig(usage, f"{names[0]}_tokens") is not None else names[1]
    details = dig(usage, f"{name}_tokens_details") or dig(usage, f"{name}_token_details")
    counts: _Counts = [(kind, dig(details, f"{kind}_tokens") or 0) for kind in _KINDS]
    side, _, usual_kind = usual.partition(" ")
    if dig(details, f"{usual_kind}_tokens") is not None:
        usual_kind = "text"
    return _side(side, dig(usage, f"{name}_tokens"), counts, usual_kind, price)


def gemini_bill(events: list[object], price: Price) -> int | None:
    """A stream repeats its running total, which is final only once the answer has ended."""
    last = events[-1] if events else None
    interaction = dig(last, "interaction") or last
    if dig(interaction, "status") == "completed":
        names = ("total_input_tokens", "total_output_tokens", "total_thought_tokens")
        details = ("input_tokens_by_modality", "output_tokens_by_modality")
        return _gemini_total(dig(interaction, "usage"), names, details, price)
    candidates = [one for event in events for one in _listed(dig(event, "candidates"))]
    if not any(dig(candidate, "finishReason") for candidate in candidates):
        return None
    names = ("promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount")
    details = ("promptTokensDetails", "candidatesTokensDetails")
    return _gemini_total(dig(last, "usageMetadata"), names, details, price)


def _gemini_total(
    usage: object,
    names: tuple[str, str, str],
    details: tuple[str, str],
    price: Price,
) -> int | None:
    asked, made, thought = (dig(usage, name) for name in names)
    asked_kinds, made_kinds = (_by_modality(dig(usage, name)) for name in details)
    # Google prices every input as text, unless it lists another price.
    plain = {f"in {kind}": price.tokens["in text"] for kind in _KINDS if "in text" in price.tokens}
    price = price.but(tokens=plain | price.tokens)
    costliest = max(_KINDS, key=lambda kind: price.tokens.get(f"out {kind}", 0))
    return _total(
        [
            _side("in", asked, asked_kinds, "text", price),
            _side("out", made, made_kinds, "text" if made_kinds else costliest, price),
            _side("out", thought or 0, [], "text", price),
        ]
    )


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _by_modality(details: object) -> _Counts:
    return [
        (str(dig(one, "modality")).lower(), dig(one, "tokenCount") or dig(one, "tokens") or 0)
        for one in _listed(details)
    ]


def _side(side: str, total: object, counts: _Counts, rest: str, price: Price) -> float | None:
    """Price the input or the output. Tokens that no detail accounts for are of the kind `rest`."""
    if not all(map(_is_count, [total, *(count for _, count in counts)])):
        return None
    numbers = [(kind, quantity(count) or 0) for kind, count in counts]
    left = (quantity(total) or 0) - sum(number for _, number in numbers)
    usd = 0.0
    for kind, number in [*numbers, (rest, left)]:
        if number > 0:
            if f"{side} {kind}" not in price.tokens:
                return None
            usd += number * price.tokens[f"{side} {kind}"]
    return usd


def _is_count(value: object) -> bool:
    return type(value) is int and (value == 0 or quantity(value) is not None)


def _total(usd: list[float | None]) -> int | None:
    if None in usd:
        return None
    return read_amount(sum(part or 0 for part in usd)) or None


def unit_bill(units: object, usd_each: float | None) -> int | None:
    count = quantity(units)
    if count is None or usd_each is None:
        return None
    return read_amount(count * usd_each)
