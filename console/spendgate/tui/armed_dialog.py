"""A dialog of terms that lets money be spent. No repeat or stray typing can confirm it."""

from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Label

from spendgate.tui.arming import Arming, VerdictKey
from spendgate.tui.dialogs import Dialog
from spendgate.tui.pane import Pane
from spendgate.tui.wiring import Wiring
from spendgate.view.text import Row, paragraph, usd, visible
from spendgate_hook.core.errors import FAULTS, error_message

COUNT = r"[0-9]{0,9}"
DOLLARS = r"[0-9]{0,9}(\.[0-9]{0,6})?"
RAISE_KEY = "Ctrl+L"

_TOO_SOON = "Too soon. Read the terms, then press Enter again."


class Field(NamedTuple):
    label: str
    value: str
    pattern: str | None = None  # all that can be typed into it


class _TermInput(Input):
    def __init__(self, name: str, field: Field, on_stray: Callable[[], None]) -> None:
        super().__init__(visible(field.value), id=name, restrict=field.pattern, compact=True)
        self._on_stray = on_stray

    def restricted(self) -> None:
        self._on_stray()


class ArmedDialog(Dialog):
    """What a subclass cannot make of the terms, it says with a ValueError."""

    BINDINGS = [  # or a field would take them, to scroll its one line
        Binding("up", "app.focus_previous", priority=True),
        Binding("down", "app.focus_next", priority=True),
        Binding("ctrl+l", "raise_dollars"),
    ]

    def __init__(self, wiring: Wiring, title: str, fields: dict[str, Field]) -> None:
        super().__init__(wiring, title, [])
        self.values = {name: field.value for name, field in fields.items()}
        self.raises_dollars = False
        self._key = wiring.key
        self._fields = fields
        self._arming = Arming()
        self._disarm()

    def plan_rows(self, width: int) -> list[Row]:
        """Say what Enter would do."""
        raise NotImplementedError

    def confirm(self) -> None:
        raise NotImplementedError

    def raised_limits(self) -> set[str]:
        """Name the limits that Enter would raise."""
        return set()

    def follow(self, changed: str) -> None:
        """Bring the other fields in step with one that was typed into."""

    def dollars_in(self, name: str, complaint: str) -> int:
        if not self.values[name].strip("0."):
            raise ValueError(complaint)
        return usd(self.values[name])

    def offer(self, name: str, value: str) -> None:
        self.values[name] = value
        with self.prevent(Input.Changed):
            self.query_one(f"#{name}", Input).value = value

    def fields(self) -> ComposeResult:
        for name, field in self._fields.items():
            with Horizontal(classes="field"):
                yield Label(field.label, markup=False)
                yield _TermInput(name, field, self._disarm)
        yield Pane(self._draw_plan, "plan", "fitted")

    def _draw_plan(self, width: int, _height: int) -> list[Row]:
        try:
            return self.plan_rows(width)
        except ValueError as error:
            return paragraph(str(error), "dim", width)
        except FAULTS as error:
            return paragraph(error_message(error), "bad", width)

    def redraw(self) -> None:
        self.show_error("")
        self.query_one("#plan", Pane).redraw()

    def _disarm(self) -> None:
        self._arming.disarm(monotonic(), VerdictKey.APPROVE)

    def _raised(self) -> set[str]:
        try:
            return self.raised_limits()
        except (ValueError, *FAULTS):
            return set()

    def on_input_changed(self, event: Input.Changed) -> None:
        name = event.input.id or ""
        raised_before = self._raised()
        self.values[name] = event.value
        self.follow(name)
        if self._raised() - raised_before:  # Enter now does more than it did
            self._disarm()
        self.redraw()

    def action_raise_dollars(self) -> None:
        self.raises_dollars = not self.raises_dollars
        self._disarm()
        self.redraw()

    def on_resize(self) -> None:
        self.query_one("#plan", Pane).redraw()

    def on_input_submitted(self) -> None:
        if self._arming.press(VerdictKey.APPROVE, self._key.arrived_at):
            self.attempt(self.confirm)
        else:
            self.show_error(_TOO_SOON)
