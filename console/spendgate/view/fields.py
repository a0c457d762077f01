"""A call's arguments as a list of fields, each of which can be typed over."""

import json
from itertools import islice
from typing import Any, NamedTuple

from spendgate.view.arguments import Path, leaves, name_of
from spendgate.view.text import visible
from spendgate_hook.core.record import Json
from spendgate_hook.core.values import parse

# What is changed most often comes first, and so always has the same number.
_LEADING = ("resolution", "duration", "quality", "model", "aspect_ratio", "prompt", "command")
_LAST = ("idempotency_key",)
_MOST_FIELDS = 200
_LONGEST_VALUE = 4000  # characters; a longer text is no work for one line


class ArgumentField(NamedTuple):
    path: Path
    value: object

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def is_plain_text(self) -> bool:
        """Any other is typed as JSON, whose escapes show hidden characters and keep them."""
        return isinstance(self.value, str) and visible(self.value) == self.value

    @property
    def text(self) -> str:
        if self.is_plain_text:
            return str(self.value)
        return "".join(map(escaped_if_hidden, json.dumps(self.value, ensure_ascii=False)))

    def read(self, text: str) -> object:
        """Read what was typed as a value of the field's own type."""
        if self.is_plain_text:
            return text
        expected = _type_name(self.value)
        try:
            value = parse(text)
        except ValueError:
            if self.value is None or (isinstance(self.value, str) and not text.startswith('"')):
                return text
            raise ValueError(f"{self.name} must be {expected}.") from None
        if self.value is not None and _type_name(value) != expected:
            raise ValueError(f"{self.name} must be {expected}.")
        return value


def _type_name(value: object) -> str:
    match value:
        case bool():
            return "true or false"
        case int() | float():
            return "a number"
        case str():
            return "a text in double quotes"
        case list():
            return "a JSON list"
        case dict():
            return "a JSON object"
    return "null"


def escaped_if_hidden(character: str) -> str:
    """Use JSON's own escapes, so that hidden characters are seen and still read back the same."""
    if character == "\n" or visible(character) == character:
        return character
    return json.dumps(character).strip('"')


def fields_of(arguments: Json) -> list[ArgumentField]:
    found = [
        ArgumentField(path, value)
        for path, value in islice(leaves(arguments), _MOST_FIELDS)
        if len(str(value)) <= _LONGEST_VALUE
    ]
    return sorted(found, key=_rank)


def _rank(field: ArgumentField) -> int:
    name = field.path[-1]
    if name in _LEADING:
        return _LEADING.index(name)
    if name in _LAST:
        return len(_LEADING) + 1
    return len(_LEADING)


def with_value(holder: Any, path: Path, value: object) -> Any:
    """Return a copy with one value replaced. Unlike a dotted path, this reaches any key."""
    if not path:
        return value
    copy = holder.copy()
    copy[path[0]] = with_value(holder[path[0]], path[1:], value)
    return copy
