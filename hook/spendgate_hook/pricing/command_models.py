"""Which model a command runs, and what the table makes of its words."""

from __future__ import annotations

from collections.abc import Callable

from spendgate_hook.core.charge import Charge
from spendgate_hook.core.record import Json, Record
from spendgate_hook.pricing.estimates import estimate
from spendgate_hook.shell.command import Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_MODEL_COMES_FIRST = (
    *("sume run", "opensume run", "genmedia run", "fal api"),
    *("replicate run", "replicate prediction create"),
)
_SAY = "elevenlabs say"
_SAY_MODEL = "eleven_v3"  # unless its own settings name another, and none costs more
_SHORT_FLAGS = {"-d": "duration", "-r": "resolution", "-q": "quality", "-m": "model"}
_MORE_INPUTS = {"input", "input-file", "input-json", "data", "body", "params", "set", "i"}
_UNKNOWN = object()  # neither a number nor a text, so nothing is priced by it


class _Words(Record):
    operands: list[Word]
    flags: Json


def with_estimate(
    charge: Charge,
    words: list[Word],
    skipped: int,
    takes_value: Callable[[str], bool],
    policy: Policy,
) -> Charge:
    """Price one run. The first operands, as many as are skipped, are the subcommand."""
    if charge.label not in (*_MODEL_COMES_FIRST, _SAY):
        return charge
    read = _read(words, takes_value)
    operands = read.operands[skipped:]
    if charge.label == _SAY:
        model, fields = read.flags.get("model", _SAY_MODEL), {"text": _spoken(operands)}
    else:
        model, fields = _model(operands), read.flags | _pairs(operands[1:])
    if not isinstance(model, str):
        return charge
    may_hide_flags = any(word.spreads and _value(word) is _UNKNOWN for word in words)
    may_hide_flags = may_hide_flags or any(map(_may_be_flag, operands))
    if may_hide_flags or read.flags.keys() & _MORE_INPUTS:
        return charge.but(model=model)
    amount = estimate(charge.profile, model, fields, policy)
    if amount is None:
        return charge.but(model=model)
    return charge.but(model=model, estimate=amount, reserved=charge.cap or amount)


def _read(words: list[Word], takes_value: Callable[[str], bool]) -> _Words:
    operands: list[Word] = []
    flags: Json = {}
    pending = words[::-1]
    while pending:
        word = pending.pop()
        flag, equals, attached = word.text.partition("=")
        if not flag.startswith("-") or flag == "-":
            operands.append(word)
            continue
        value: object = _UNKNOWN
        if equals:
            value = _value(word.but(text=attached))
        elif flag[1] != "-" and flag[2:]:  # -n4
            flag, value = flag[:2], _value(word.but(text=flag[2:]))
        elif pending and takes_value(flag) and not pending[-1].text.startswith("--"):
            value = _value(pending.pop())
        name = _SHORT_FLAGS.get(flag, flag.lstrip("-"))
        flags[name] = _UNKNOWN if name in flags else value
    return _Words(operands=operands, flags=flags)


def _value(word: Word) -> object:
    """It may differ between the rounds of a loop, or with @ stand for a file's content."""
    if not word.sure or word.others or word.text.startswith("@"):
        return _UNKNOWN
    return word.text


def _may_be_flag(word: Word) -> bool:
    return word.is_unknown or any(text.startswith("-") for text in word.others)


def _model(operands: list[Word]) -> str | None:
    name = _value(operands[0]) if operands else None
    if not isinstance(name, str) or " " in name:  # genmedia also takes a prompt here
        return None
    return name.partition(":")[0]


def _pairs(operands: list[Word]) -> Json:
    """Read name=value, as Replicate's and fal's programs do, and fal's name:=JSON."""
    pairs: Json = {}
    for word in operands:
        for text in word.texts:
            name, equals, value = text.partition("=")
            if equals:
                name = name.removesuffix(":")
                pairs[name] = _UNKNOWN if name in pairs else _value(word.but(text=value))
    return {"input": pairs}


def _spoken(operands: list[Word]) -> object:
    if any(not word.sure or word.text == "-" for word in operands):
        return _UNKNOWN
    return " ".join(max(word.texts, key=len) for word in operands)
