"""A call's arguments in readable form."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from spendgate.view.text import Row, flow, labelled, marked
from spendgate_hook.core.record import Json
from spendgate_hook.core.values import dig

_SETTINGS = ("model", "duration", "resolution", "quality", "aspect_ratio", "num_images")
_TEXTS = ("prompt", "transcript", "script", "text", "promptText", "command")
_WRAPPERS = ("payload", "input", "params")
_INDENT = 17  # fits idempotency_key
_NARROW = 70  # below this width, a prompt gives up that indent for one that fits its own name
_NARROW_INDENT = 9
_MOST_PARTS = 20  # Gemini takes up to 14 pictures beside a prompt
_GIST = 400  # characters, more than any row shows
_MOST_COMPARED = 2000  # values of a call, so that a huge one cannot stall the console
_LONGEST_CHANGE = 36  # half a row; a longer change is only said to differ

Path = tuple[str | int, ...]


def _leading(arguments: Json, names: tuple[str, ...]) -> dict[Path, object]:
    tables: dict[Path, object] = {(): arguments} | {(w,): arguments.get(w) for w in _WRAPPERS}
    tables |= _googles_tables(arguments)
    return {
        (*path, name): table[name]
        for name in names
        for path, table in tables.items()
        if isinstance(table, dict) and name in table and not isinstance(table[name], dict | list)
    }


def _googles_tables(arguments: Json) -> dict[Path, object]:
    """Veo and Imagen have the prompt in `instances`, and Gemini in the parts of its last turn."""
    tables: dict[Path, object] = {}
    instances, turns = arguments.get("instances"), arguments.get("contents")
    if isinstance(instances, list) and instances:
        tables["instances", 0] = instances[0]
    parts = dig(turns[-1], "parts") if isinstance(turns, list) and turns else None
    if isinstance(parts, list):
        for at, part in enumerate(parts[:_MOST_PARTS]):
            tables["contents", len(arguments["contents"]) - 1, "parts", at] = part
    return tables


def leaves(value: object, path: Path = ()) -> Iterator[tuple[Path, object]]:
    if isinstance(value, dict) and (value or not path):
        for key, inner in value.items():
            yield from leaves(inner, (*path, key))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, inner in enumerate(value):
            yield from leaves(inner, (*path, index))
    else:
        yield path, value


def name_of(path: Path) -> str:
    """Quote odd keys, so that no key can pose as a nested one."""
    name = ""
    for part in path:
        if isinstance(part, int):
            name += f"[{part}]"
        elif re.fullmatch(r"[\w-]+", part):
            name += f".{part}"
        else:
            name += f".{json.dumps(part)}"
    return name.removeprefix(".")


def shown(value: object) -> str:
    """Show text as it is, unless it could be taken for another type."""
    if isinstance(value, str) and not re.fullmatch(r"\s*|true|false|null|-?[\d.]+", value):
        return value
    return json.dumps(value, ensure_ascii=False)


def gist(arguments: Json) -> str:
    """Return the words that best tell one call from another."""
    first = arguments.get("requests")
    inner = first[0] if isinstance(first, list) and first and isinstance(first[0], dict) else {}
    found = [
        *_leading(arguments, (*_TEXTS, "model", "file_path")).values(),
        *_leading(inner, _TEXTS).values(),
    ]
    return " ".join(str(found[0])[:_GIST].split()) if found else ""


def without_texts(arguments: Json) -> Json:
    """Return the arguments less the prompt, or whatever stands for one."""
    kept = {name: value for name, value in arguments.items() if name not in _TEXTS}
    for name in _WRAPPERS:
        if isinstance(inner := kept.get(name), dict):
            kept[name] = {key: value for key, value in inner.items() if key not in _TEXTS}
    return kept


def _blocks(arguments: Json, width: int) -> Iterator[Iterator[Row]]:
    """Yield each argument's rows: short settings side by side, then the prompt, then the rest."""
    leading = _leading(arguments, _SETTINGS + _TEXTS)
    names = [path[-1] for path in leading]
    labels = {p: str(p[-1]) if names.count(p[-1]) == 1 else name_of(p) for p in leading}
    brief = {
        path: text
        for path, value in leading.items()
        if path[-1] in _SETTINGS and re.fullmatch(r"[!-~]{1,32}", text := shown(value))
    }
    pairs = ([(f"{labels[path]} ", "dim"), (text, "strong")] for path, text in brief.items())
    yield from (iter([row]) for row in flow(pairs, width, "   "))
    indent = _NARROW_INDENT if width < _NARROW else _INDENT
    for path, value in leading.items():
        if path not in brief:
            yield labelled(labels[path], shown(value), "", indent, width)
    for path, value in leaves(arguments):
        if path not in leading:
            yield labelled(name_of(path), shown(value), "", _INDENT, width)


def in_full(arguments: Json, width: int) -> Iterator[Row]:
    return chain.from_iterable(_blocks(arguments, width))


def in_brief(arguments: Json, width: int, height: int) -> list[Row]:
    """Fill at most `height` rows, and mark wherever something is left out."""
    height = max(1, height)
    blocks = [
        list(islice(rows, height + 1)) for rows in islice(_blocks(arguments, width), height + 1)
    ]
    rows: list[Row] = []
    for at, block in enumerate(blocks):
        room = height - len(rows)
        later = len(blocks) - at - 1
        spared = min(later, room // 3)  # so that one long prompt cannot hide all that follows it
        kept = block[: room - spared]
        rows += kept
        if len(kept) < len(block):
            rows[-1] = marked(rows[-1], " [cut: v shows all]", width)
        elif later and len(rows) == height:
            rows[-1] = marked(rows[-1], " [v: more]", width)
        if len(rows) == height:
            break
    return rows


def differences(before: Json, after: Json, ignore: str | None = None) -> list[str]:
    old = dict(islice(leaves(before), _MOST_COMPARED))
    new = dict(islice(leaves(after), _MOST_COMPARED))
    found = []
    for path in old | new:
        name = name_of(path)
        if name == ignore:
            continue
        if path not in new:
            found.append(f"{name} removed")
        elif path not in old:
            found.append(f"{name} added")
        elif old[path] != new[path]:
            change = f"{shown(old[path])} → {shown(new[path])}"
            if len(change) > _LONGEST_CHANGE:
                change = "differs"
            found.append(f"{name} {change}")
    return found
