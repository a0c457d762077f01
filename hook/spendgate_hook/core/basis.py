"""Which of a call's figures it has reserved. No figure is shown without its name."""

from enum import StrEnum, auto

from spendgate_hook.core.call import Call


class Basis(StrEnum):
    """What kind of figure a call has reserved."""

    CAP = auto()
    QUOTE = auto()
    ESTIMATE = auto()
    PRICE = auto()  # a flat one, from the policy
    RESERVED = auto()  # a line of shell can add up figures of several kinds


def basis_of(call: Call) -> Basis:
    if call.reserved == call.cap:
        return Basis.CAP
    if call.cap and call.units > 1 and (call.reserved or 0) % call.cap == 0:
        return Basis.CAP
    if call.reserved == call.quote:
        return Basis.QUOTE
    if call.reserved == call.estimate:
        return Basis.ESTIMATE
    if call.estimate is None:
        return Basis.PRICE
    return Basis.RESERVED
