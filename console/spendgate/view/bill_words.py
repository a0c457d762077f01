"""Bills that are about to be entered, or have been, in words."""

from spendgate.desk.bills import Bill
from spendgate.view import costs, describe
from spendgate.view.text import Row, clock, pad, plural
from spendgate_hook.core.call import short
from spendgate_hook.core.money import dollars


def row(bill: Bill, project_name: str) -> Row:
    call = bill.call
    return [
        (f"{short(call.id)} {clock(call.asked_at_ms, '%Y-%m-%d')} ", "dim"),
        (f"{costs.in_column(costs.cost(call)):>{costs.COST_COLUMNS}} → ", "dim"),
        (f"{dollars(bill.amount_micros):<8} ", "money"),
        (f"{project_name}  {pad(describe.name(call), 14)} ", ""),
        (describe.about(call), "dim"),
    ]


def summed_up(bills: list[Bill]) -> str:
    total = dollars(sum(bill.amount_micros for bill in bills))
    text = f"{total} for {plural(len(bills), 'call')}"
    if replaced := sum(bill.call.billed is not None for bill in bills):
        text += f", replacing {plural(replaced, 'earlier bill')}"
    return text
