"""The dialog that approves a call and the next few like it."""

from contextlib import suppress

from textual.binding import Binding

from spendgate.desk import loop_plan, runs
from spendgate.desk.outlook import Plan
from spendgate.tui.allow_dialog import AllowDialog
from spendgate.tui.armed_dialog import COUNT, DOLLARS, Field
from spendgate.tui.grant_dialog import GrantDialog
from spendgate.tui.wiring import Say, Wiring
from spendgate.view import plan_words
from spendgate.view.text import fit
from spendgate_hook.core.call import Call
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.money import MOST, typed
from spendgate_hook.core.usage import Grant

_OFFERED_CALLS = 5  # when no other waits: enough for a short run, and soon over if forgotten
_NAME_COLUMNS = 22
_NEEDS_PRICE = "Its cost is unknown. Say what one call costs: each is counted at that price."


class RunDialog(AllowDialog):
    BINDINGS = [Binding("ctrl+p", "grant_project")]
    MINUTES = runs.RUN_MINUTES

    def __init__(self, wiring: Wiring, like: Call, run: list[Call], say: Say) -> None:
        """`like` is the call on the card, which heads `run`, or else the last one decided."""
        name = fit(like.label, _NAME_COLUMNS)
        title = f"Allow the next calls of {name}"
        self._own_units = 0
        if like.is_waiting:
            title = f"Approve this {name} and the next"
            self._own_units = like.units
        others = sum(call.units for call in run) - self._own_units
        calls = others or _OFFERED_CALLS * like.units

        fields = {}
        amount = ""
        if like.reserved is None:
            fields["price"] = Field("One costs $", "", DOLLARS)
        else:
            amount = typed(_amount_for(like, run, self._own_units + calls))
        fields["calls"] = Field("Next calls", str(calls), COUNT)
        fields["usd"] = Field("In all, up to $", amount, DOLLARS)
        super().__init__(wiring, title, fields, like)
        self._wiring = wiring
        self._run = run
        self._say = say

    def _price(self) -> int | None:
        if "price" not in self.values:
            return None
        return self.dollars_in("price", _NEEDS_PRICE)

    def _next_calls(self) -> int:
        if not self.values["calls"]:
            raise ValueError("Give a number of calls.")
        return int(self.values["calls"])

    def draft(self) -> Grant:
        price = self._price()
        calls = self._own_units + self._next_calls()
        amount = self.dollars_in("usd", "Give an amount of dollars.")
        if amount < (runs.at_price(self.like, price).reserved or 0):
            raise ValueError("That is too little for even one call. Allow more dollars.")
        return runs.draft_run(self.like, calls, amount, price)

    def waiting(self) -> list[Call]:
        price = self._price()
        return [runs.at_price(call, price) for call in self._run]

    def amount_for_count(self) -> int | None:
        try:
            like = runs.at_price(self.like, self._price())
            return _amount_for(like, self.waiting(), self._own_units + self._next_calls())
        except ValueError:
            return None

    def key_pairs(self) -> list[tuple[str, str]]:
        verb = "approve"
        with suppress(ValueError):
            verb = self._verb(self.plan())
        return [("Ctrl+P", "project"), ("Tab", "next field"), ("Enter", verb)]

    def _verb(self, plan: Plan) -> str:
        deeds = []
        if self.raised_limits():
            deeds.append("raise")
        if plan.now:
            deeds.append(f"approve {len(plan.now):,}")
        if loop_plan.has_more(plan.left):
            deeds.append(f"grant {plan.left.calls_left:,}")
        return ", ".join(deeds) or "approve"

    def confirm(self) -> None:
        plan = self.plan()
        if self.like.is_waiting and self.like.id not in {call.id for call in plan.now}:
            raise GateError("A limit stops the call on the card, so nothing was approved.")
        if not plan.now and not loop_plan.has_more(plan.left):
            raise ValueError("Give a number of calls.")
        runs.require_waiting(self.board.desk, self.like)
        self.raise_dollars_if_asked(plan)
        result = runs.approve_run(self.board.desk, self.like, plan)
        if result.held_back:
            self._say(plan_words.approved(result), "warn")
        else:
            self._say(plan_words.approved(result), "good")

    def action_grant_project(self) -> None:
        self._navigator.replace(GrantDialog(self._wiring, self.like, self._say))


def _amount_for(like: Call, run: list[Call], calls: int) -> int:
    return loop_plan.cost_of(runs.draft_run(like, calls, MOST, None), like, run)
