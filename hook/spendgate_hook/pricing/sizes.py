"""The many ways of writing an image's or a video's size, as a number of pixels."""

from __future__ import annotations

MEGAPIXEL = 1024 * 1024  # as fal counts
_LARGEST = 10**9  # of any quantity in a request; more is junk, and a price of it could overflow
_NAMED = {
    "square_hd": 1024 * 1024,
    "square": 512 * 512,
    "portrait_4_3": 768 * 1024,
    "landscape_4_3": 1024 * 768,
    "portrait_16_9": 576 * 1024,
    "landscape_16_9": 1024 * 576,
}
_SHORTEST_SIDE = 64  # below this, 16:9 is a shape and no size


def quantity(value: object, unit: str = "") -> float | None:
    """Read a number above 0, which may be written as "8" or, given its unit, as "8s"."""
    if isinstance(value, str):
        value = value.strip().removesuffix(unit)
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if 0 < number <= _LARGEST else None


def sides(size: object) -> tuple[float, float] | None:
    """Read 1024x768, 1280*720, 1280:720 or {"width": 1024, "height": 768}, shorter side first."""
    if isinstance(size, dict):
        written = [size.get("width"), size.get("height")]
    elif isinstance(size, str):
        written = [*size.lower().replace("*", "x").replace(":", "x").split("x")]
    else:
        return None
    found = sorted(filter(None, map(quantity, written)))
    if len(written) == len(found) == 2:
        return found[0], found[1]
    return None


def is_shape(size: object) -> bool:
    both = sides(size)
    return both is not None and both[1] < _SHORTEST_SIDE


def pixels(size: object) -> float | None:
    if both := sides(size):
        return both[0] * both[1]
    if not isinstance(size, str | int):
        return None
    text = str(size).lower().removeprefix("auto_")
    if text in _NAMED:
        return _NAMED[text]
    if text.endswith("mp") and (count := quantity(text, "mp")):
        return count * MEGAPIXEL
    if text.endswith("k") and (count := quantity(text, "k")):
        return count * count * MEGAPIXEL
    if text.endswith("p") and (lines := quantity(text, "p")):
        return lines * lines * 16 / 9
    if side := quantity(text):
        return side * side
    return None
