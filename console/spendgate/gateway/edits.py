"""Carrying the operator's changes over to a body that they saw with its secrets masked."""

import re

from spendgate_hook.core.errors import GateError

_NEW = object()
_STAND_IN = re.compile(r"\[masked\]|\[\d+ bytes, sha256 ")


def with_changes(real: object, shown: object, approved: object) -> object:
    """Return `approved`, with the real value wherever the operator left what was shown."""
    if real is _NEW:
        return _whole(approved)
    if repr(approved) == repr(shown):  # since true equals 1
        return real
    if isinstance(real, dict) and isinstance(shown, dict) and isinstance(approved, dict):
        return {
            name: with_changes(real.get(name, _NEW), shown.get(name, _NEW), value)
            for name, value in approved.items()
        }
    if isinstance(real, list) and isinstance(shown, list) and isinstance(approved, list):
        if len(real) == len(approved):
            return list(map(with_changes, real, shown, approved))
        return [real[shown.index(item)] if item in shown else _whole(item) for item in approved]
    return _whole(approved)


def _whole(value: object) -> object:
    if _STAND_IN.search(repr(value)):
        raise GateError("The operator changed a value that was shown masked, so it is incomplete.")
    return value
