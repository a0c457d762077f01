"""What one request costs by the price table. What cannot be read is unknown, never zero."""

from __future__ import annotations

from spendgate_hook.core.money import MOST, micros
from spendgate_hook.core.record import Json
from spendgate_hook.pricing.sizes import MEGAPIXEL, is_shape, pixels, quantity, sides
from spendgate_hook.pricing.table import Price, find_price

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

# Names are in lower case without _ or -, since services and their clients spell them every way.
_HOLDERS = (
    *("input", "parameters", "payload", "params", "args", "arguments"),
    *("generationconfig", "imageconfig", "responseformat", "image"),
)
_COUNTS = (
    *("n", "count", "numimages", "numoutputs", "numberofimages", "maximages", "outputcount"),
    *("samplecount", "candidatecount", "numsamples", "numvideos", "batchsize", "ensemblesize"),
)
_SECONDS = ("duration", "durationseconds", "seconds")
_SIZES = ("resolution", "size", "imagesize", "sampleimagesize", "ratio")
_TEXTS = ("text", "input", "prompttext", "transcript", "script", "prompt")
_SOURCE_IMAGES = ("imageurl", "imageurls", "inputimages", "image", "images")
_TIER_SLACK = 1.1  # 992:432 is sold as 480p, though it has 5% more pixels than 854x480

Inputs = dict[str, list[object]]  # every value given under a name, at any level


def estimate(profile: str, model: str | None, fields: Json, policy: Policy) -> int | None:
    price = find_price(profile, model, policy)
    return estimate_at(price, read_inputs(fields)) if price else None


def read_inputs(fields: Json) -> Inputs:
    inputs: Inputs = {}
    pending = [fields]
    while pending:
        for key, value in pending.pop().items():
            name = key.lower().replace("_", "").replace("-", "")
            items = value if isinstance(value, list) else [value]
            if name in _HOLDERS and items and all(isinstance(item, dict) for item in items):
                pending += items
            elif value is not None:
                inputs.setdefault(name, []).append(value)
    return inputs


def estimate_at(price: Price, inputs: Inputs) -> int | None:
    if not price.rates:
        return None
    if price.per == "call":
        return micros(price.rates[""])
    rate, count, each = _rate(price, inputs), _count(inputs), _units_of_each(price, inputs)
    if rate is None or count is None or each is None:
        return None
    return min(micros(rate * count * each), MOST)


def sizes_asked(inputs: Inputs) -> list[object]:
    sizes = [size for size in _given(inputs, _SIZES) if not is_shape(size)]
    sizes += [f"{count}mp" for count in inputs.get("megapixels", [])]
    if "width" in inputs or "height" in inputs:
        sizes.append({side: _most(inputs.get(side, [])) for side in ("width", "height")})
    return sizes


def _given(inputs: Inputs, names: tuple[str, ...]) -> list[object]:
    return [value for name in names for value in inputs.get(name, [])]


def _most(values: list[object], unit: str = "") -> float | None:
    return _highest([quantity(value, unit) for value in values])


def _highest(numbers: list[float | None]) -> float | None:
    """One that is unknown may be the highest."""
    known = [number for number in numbers if number is not None]
    return max(known) if known and len(known) == len(numbers) else None


def _rounded_up(number: float) -> float:
    return -(-number // 1)


def _count(inputs: Inputs) -> float | None:
    """Counts multiply, as Seedream's num_images and max_images do."""
    total = 1.0
    for name in inputs.keys() & _COUNTS:
        count = _most(inputs[name])
        if count is None:
            return None
        total *= _rounded_up(count)
    return total


def _units_of_each(price: Price, inputs: Inputs) -> float | None:
    if price.per == "second":
        given = _given(inputs, _SECONDS)
        seconds = _most(given, "s") if given else price.seconds
        return seconds and _rounded_up(seconds)
    if price.per == "character":
        return _characters(inputs)
    if price.per == "megapixel":
        return _megapixels(price, inputs)
    return 1


def _characters(inputs: Inputs) -> int | None:
    texts = _given(inputs, _TEXTS)
    for dialogue in inputs.get("inputs", []):
        turns = dialogue if isinstance(dialogue, list) else [None]
        texts += [turn.get("text") if isinstance(turn, dict) else None for turn in turns]
    lengths = [len(text) for text in texts if isinstance(text, str)]
    if len(lengths) < len(texts):
        return None
    return sum(lengths) or None


def _megapixels(price: Price, inputs: Inputs) -> float | None:
    sizes = sizes_asked(inputs)
    if not sizes and not _given(inputs, _SOURCE_IMAGES):  # an edit is as large as its source
        sizes = [price.size]
    most = _highest([pixels(size) for size in sizes])
    return most and _rounded_up(most / MEGAPIXEL)


def _rate(price: Price, inputs: Inputs) -> float | None:
    """Return the highest rate among the variants that the request may get."""
    grades, listed = _grades(price, inputs), {key.rpartition(" ")[0] for key in price.rates}
    is_listed = bool(grades) and grades <= listed
    if price.per == "clip" and grades and not is_listed and any(listed):
        return None  # it may be longer than any that has a price
    by_size = _by_size(price.rates, grades if is_listed else listed)
    if by_size.keys() == {""}:
        return by_size[""]
    if sizes := sizes_asked(inputs):
        return _highest([_of_size(by_size, size) for size in sizes])
    if "" in by_size:
        return by_size[""]
    return _up_to(by_size, pixels(price.size))


def _grades(price: Price, inputs: Inputs) -> set[str]:
    if price.per == "clip":
        seconds = _most(_given(inputs, _SECONDS), "s")
        return {f"{seconds:g}s"} if seconds else set()
    qualities = inputs.get("quality", [price.quality])
    return {quality.lower() if isinstance(quality, str) else "auto" for quality in qualities}


def _by_size(rates: dict[str, float], grades: set[str]) -> dict[str, float]:
    """Give each size its highest rate among some qualities, or some lengths of a clip."""
    by_size: dict[str, float] = {}
    for key, usd in rates.items():
        grade, _, size = key.rpartition(" ")
        if grade in grades:
            by_size[size] = max(usd, by_size.get(size, 0))
    return by_size


def _of_size(by_size: dict[str, float], size: object) -> float | None:
    for listed, usd in by_size.items():
        if sides(listed) and sides(listed) == sides(size):
            return usd
        if listed and isinstance(size, str) and listed == size.lower():
            return usd
    return _up_to(by_size, pixels(size))


def _up_to(by_size: dict[str, float], wanted: float | None) -> float | None:
    """A smaller size may cost more, as a square does. One above all that are listed is unknown."""
    if wanted is None:
        return max(by_size.values())
    room = {size: _room(size) for size in by_size if size}
    enough = min((most for most in room.values() if most >= wanted), default=None)
    if enough is None:
        return None
    return max(by_size[size] for size, most in room.items() if most <= enough)


def _room(listed: str) -> float:
    most = pixels(listed) or 0
    return most if sides(listed) else most * _TIER_SLACK
