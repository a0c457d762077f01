"""The dialog that allows more of a loop. It speaks of the loop as it stood when it opened."""

from collections.abc import Callable
from time import monotonic

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Label

from spendgate.desk import loop_plan
from spendgate.desk.loop_plan import LOOP_MINUTES, Allowance, Obstacles
from spendgate.tui.arming import Arming, VerdictKey
from spendgate.tui.dialogs import Dialog
from spendgate.tui.key_in_hand import KeyInHand
from spendgate.tui.pane import Pane
from spendgate.tui.wiring import Wiring
from spendgate.view import costs, describe, loop_replies, loop_story
from spendgate.view.card import Card
from spendgate.view.text import Row, fit, paragraph, plural, usd
from spendgate_hook.core.call import Call
from spendgate_hook.core.money import typed
from spendgate_hook.core.usage import Grant

_TOO_SOON = "Too soon. Read the terms, then press Enter again."
_COUNT = r"[0-9]{0,9}"
_DOLLARS = r"[0-9]{0,9}(\.[0-9]{0,6})?"
_MOST_LISTED = 10  # nobody reads more
_AROUND_PLAN = 11  # lines that the border, the fields, the keys and an error may take
_AROUND_PLAN_WHEN_TINY = 7
_NAME_COLUMNS = 30


class _NumberInput(Input):
    def __init__(self, value: str, id: str, pattern: str, on_stray: Callable[[], None]) -> None:
        super().__init__(value, id=id, restrict=pattern, compact=True)
        self._on_stray = on_stray

    def restricted(self) -> None:
        self._on_stray()


class LoopDialog(Dialog):
    BINDINGS = [  # or a field would take them, to scroll its one line
        Binding("up", "app.focus_previous", priority=True),
        Binding("down", "app.focus_next", priority=True),
    ]

    def __init__(
        self,
        wiring: Wiring,
        card: Card,
        waiting: list[Call],
        key: KeyInHand,
        submit: Callable[[Allowance, int], object],
    ) -> None:
        """`submit` is also given the session_calls that the dialog showed, or 0."""
        call = card.call
        title = "Allow more of this loop"
        if call.reserved is None:  # with a price, the grant is for any model
            title += f": {fit(describe.name(call), _NAME_COLUMNS)}"
        super().__init__(wiring, title, [])
        self._card = card
        self._waiting = waiting
        self._key = key
        self._submit = submit
        self._calls = str(loop_plan.offered_calls(call, waiting))
        self._offered = self._amount_for(int(self._calls))
        self._usd = self._offered
        self._arming = Arming()
        self._disarm()

    @property
    def _is_priced(self) -> bool:
        return self._card.call.reserved is not None

    def _disarm(self) -> None:
        self._arming.disarm(monotonic(), VerdictKey.APPROVE)

    def fields(self) -> ComposeResult:
        with Horizontal(classes="field"):
            yield Label("Requests", markup=False)
            yield _NumberInput(self._calls, "calls", _COUNT, self._disarm)
        if self._is_priced:
            with Horizontal(classes="field"):
                yield Label("Up to $", markup=False)
                yield _NumberInput(self._usd, "usd", _DOLLARS, self._disarm)
        yield Pane(self._draw_plan, "plan", "fitted")

    def key_pairs(self) -> list[tuple[str, str]]:
        pairs = []
        if self._is_priced:
            pairs.append(("Tab", "next field"))
        try:
            verb = f"allow {loop_replies.terms(self._allowance())}"
        except ValueError:
            verb = "allow"
        if self._raise_to():
            verb = "allow and raise session_calls"
        return [*pairs, ("Enter", verb)]

    # The terms

    def _amount_for(self, calls: int) -> str:
        amount = loop_plan.offered_amount(self._card.call, self._waiting, calls)
        if amount is None:
            return ""
        return typed(amount)

    def _allowance(self) -> Allowance:
        calls = int(self._calls or 0)
        if not calls:
            raise ValueError("Give a number of requests.")
        if not self._is_priced:
            return Allowance(calls, None)
        if not self._usd.strip("0."):
            raise ValueError("Give an amount of dollars.")
        return Allowance(calls, usd(self._usd))

    def _covered(self) -> tuple[list[Call], Grant]:
        draft = loop_plan.draft_grant(self._card.call, self._allowance())
        return loop_plan.covered(draft, self._waiting)

    def _obstacles(self, left: Grant) -> Obstacles:
        return loop_plan.obstacles(left, self._card.policy, self._card.usage)

    def _raise_to(self) -> int:
        try:
            _, left = self._covered()
        except ValueError:
            return 0
        return self._obstacles(left).calls_needed or 0

    # What they come to

    def _draw_plan(self, width: int, _height: int) -> list[Row]:
        try:
            now, left = self._covered()
        except ValueError as error:
            return paragraph(str(error), "dim", width)
        rows = [row for text in self._warnings(left) for row in paragraph(text, "warn", width)]
        rows += paragraph(self._afterwards(now, left), "", width)
        around = _AROUND_PLAN
        if self.has_class("-tiny"):
            around = _AROUND_PLAN_WHEN_TINY
        return rows + _approved_now(now, self.size.height - around - len(rows))

    def _warnings(self, left: Grant) -> list[str]:
        warnings = []
        if not self._is_priced:
            warnings.append(
                "The price is unknown, so only the count bounds the cost. "
                "This covers just this address and model."
            )
        in_the_way = self._obstacles(left)
        if in_the_way.calls_needed:
            limit = self._card.limits["session_calls"]
            warnings.append(
                f"Also raises session_calls from {limit:,} to {in_the_way.calls_needed:,} "
                "for this session, so that the loop gets them and can then ask again."
            )
        if in_the_way.budgets:
            warnings.append(describe.budgets_in_the_way(in_the_way.budgets))
        return warnings

    def _afterwards(self, now: list[Call], left: Grant) -> str:
        text = "Later requests will wait for you."
        if loop_plan.has_more(left):
            to_come = plural(left.calls_left, "later request")
            text = f"Up to {to_come} may pass unasked for {LOOP_MINUTES} min."
        if uncovered := len(self._waiting) - len(now):
            text += f" It leaves {uncovered:,} waiting."
        return text

    # Keys

    def on_input_changed(self, event: Input.Changed) -> None:
        raised_before = self._raise_to()
        if event.input.id == "usd":
            self._usd = event.value
        else:
            self._calls = event.value
            self._follow_count()
        if self._raise_to() and not raised_before:  # Enter now does more than it did
            self._disarm()
        self.show_error("")
        self.query_one("#plan", Pane).redraw()

    def _follow_count(self) -> None:
        """The amount follows the number of requests, until the operator types one of their own."""
        if self._is_priced and self._calls and self._usd == self._offered:
            self._offered = self._amount_for(int(self._calls))
            self._usd = self._offered
            with self.prevent(Input.Changed):
                self.query_one("#usd", Input).value = self._offered

    def on_resize(self) -> None:
        self.query_one("#plan", Pane).redraw()

    def on_input_submitted(self) -> None:
        if self._arming.press(VerdictKey.APPROVE, self._key.arrived_at):
            self.attempt(lambda: self._submit(self._allowance(), self._raise_to()))
        else:
            self.show_error(_TOO_SOON)


def _approved_now(calls: list[Call], most_rows: int) -> list[Row]:
    if not calls:
        return [[("Approves none now.", "strong")]]
    listed = calls[: max(0, min(_MOST_LISTED, most_rows - 1))]
    heading: Row = [(f"Approves {len(calls):,} now, ", "strong"), (costs.total(calls), "cap")]
    if (models := len(set(map(describe.name, calls)))) > 1:
        heading.append((f", {models} models", "warn"))
    if 0 < len(listed) < len(calls):
        heading.append((f"  ({len(listed)} shown)", "dim"))
    return [heading, *loop_story.request_rows(listed)]
