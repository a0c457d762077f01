"""The dialog that makes a grant."""

from collections.abc import Callable
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Button, Input, Label

from spendgate.tui.dialogs import Dialog
from spendgate.tui.pane import Pane
from spendgate.tui.wiring import Wiring
from spendgate.view.text import Row, paragraph, plural, usd
from spendgate_hook.core.money import dollars, typed

_LABELS = {
    "calls": "Next calls",
    "usd": "Up to $",
    "minutes": "Minutes",
    "tool": "Tool, or blank",
}

# The terms offered: enough for a short run of calls, and soon over if forgotten.
_OFFERED_CALLS = 5
_OFFERED_MINUTES = 15
_COUNT_DIGITS = 9  # a pasted number of any length must not be multiplied out


class Terms(NamedTuple):
    calls: int
    amount: int
    minutes: float
    tool: str | None


class GrantDialog(Dialog):
    FOCUS = "#cancel"
    BINDINGS = [Binding("left,up", "app.focus_previous"), Binding("right,down", "app.focus_next")]
    KEYS = [("←", "to Grant"), ("Tab", "to the terms"), ("Enter", "press")]

    def __init__(
        self,
        wiring: Wiring,
        session: str,
        tool: str,
        cap: int,
        submit: Callable[[Terms], object],
    ) -> None:
        super().__init__(wiring, f"Grant for {session}", [])
        self._submit = submit
        self._cap = cap
        self._values = {
            "calls": str(_OFFERED_CALLS),
            "usd": self._amount_for(_OFFERED_CALLS),
            "minutes": str(_OFFERED_MINUTES),
            "tool": tool,
        }
        self._offered = self._values["usd"]

    def _amount_for(self, calls: int) -> str:
        if not self._cap:  # an unknown price is no price of $0.00
            return ""
        return typed(calls * self._cap)

    def fields(self) -> ComposeResult:
        for name, label in _LABELS.items():
            with Horizontal(classes="field"):
                yield Label(label, markup=False)
                yield Input(self._values[name], id=name, compact=True)
        yield Pane(self._draw_total, "total", "fitted")
        with Horizontal(id="buttons"):
            yield Button("Grant", id="grant", compact=True)
            yield Button("Cancel", id="cancel", compact=True)

    def _terms(self) -> Terms:
        entered = {name: value.strip() for name, value in self._values.items()}
        try:
            return Terms(
                calls=int(entered["calls"]),
                amount=usd(entered["usd"]),
                minutes=float(entered["minutes"]),
                tool=entered["tool"] or None,
            )
        except ValueError:
            raise ValueError("Calls, dollars and minutes must be numbers.") from None

    def _draw_total(self, width: int, _height: int) -> list[Row]:
        try:
            terms = self._terms()
        except ValueError as error:
            return paragraph(str(error), "dim", width)
        extent = f"{plural(terms.calls, 'call')} within {terms.minutes:g} min"
        worst_case = f"Worst case: {dollars(terms.amount)} unasked, on {extent}."
        return paragraph(worst_case, "warn", width)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._values[event.input.id or ""] = event.value
        if event.input.id == "calls" and event.value.isdecimal():
            self._offer_amount_for(int(event.value[:_COUNT_DIGITS]))
        self.query_one("#total", Pane).redraw()

    def _offer_amount_for(self, calls: int) -> None:
        """The amount follows the number of calls, until the operator types one of their own."""
        amount = self.query_one("#usd", Input)
        if amount.value == self._offered:
            self._offered = self._amount_for(calls)
            amount.value = self._offered

    def on_input_submitted(self) -> None:
        self.focus_next()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "grant":
            self.attempt(lambda: self._submit(self._terms()))
        else:
            self.action_close()
