"""Questions to the operator. None closes by itself, so typing never spills onto the queue."""

from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input

from spendgate.tui.chrome import hints
from spendgate.tui.pane import Pane
from spendgate.tui.wiring import Wiring
from spendgate.view.text import Row, paragraph, visible
from spendgate_hook.core.errors import FAULTS, error_message

Action = Callable[[], object]

_ERROR_LINES = 3  # a longer error would push the keys off a small screen


class Answer(NamedTuple):
    label: str
    action: Action


class Dialog(ModalScreen[None]):
    BINDINGS = [Binding("escape", "close", "cancel")]
    KEYS: list[tuple[str, str]] = []
    FOCUS = "Input, TextArea"

    def __init__(self, wiring: Wiring, title: str, lines: list[str]) -> None:
        super().__init__()
        self._home = wiring.board.home
        self._navigator = wiring.navigator
        self._heading = title
        self._lines = lines
        self._error = ""

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = Content(visible(self._heading))
            yield Pane(self._draw_text, "text", "fitted")
            yield from self.fields()
            yield Pane(self._draw_foot, "foot", "fitted")

    def on_mount(self) -> None:
        self.set_focus(next(iter(self.query(self.FOCUS)), None))

    def fields(self) -> ComposeResult:
        yield from ()

    def key_pairs(self) -> list[tuple[str, str]]:
        return self.KEYS

    def _draw_text(self, width: int, _height: int) -> list[Row]:
        return [row for line in self._lines for row in paragraph(line, "", width)]

    def _draw_foot(self, width: int, _height: int) -> list[Row]:
        rows: list[Row] = []
        if self._error:
            rows += paragraph(self._error, "bad", width)[:_ERROR_LINES]
        rows.append(hints([*self.key_pairs(), ("Esc", "cancel")], width))
        return rows

    def attempt(self, action: Action) -> None:
        """Close if the action works, and otherwise stay open and say why not."""
        if not self.is_active:  # a second click can be on its way when the first closes us
            return
        try:
            action()
        except ValueError as error:
            self.show_error(str(error))
        except FAULTS as error:
            self.show_error(error_message(error))
        else:
            self.action_close()

    def show_error(self, message: str) -> None:
        self._error = message
        self.query_one("#foot", Pane).redraw()

    def action_close(self) -> None:
        self._navigator.close(self)


class Prompt(Dialog):
    def __init__(
        self,
        wiring: Wiring,
        title: str,
        lines: list[str],
        verb: str,
        submit: Callable[[str], object],
        value: str = "",
    ) -> None:
        super().__init__(wiring, title, lines)
        self._verb = verb
        self._submit = submit
        self._value = value

    def fields(self) -> ComposeResult:
        yield Input(self._value, compact=True)

    def key_pairs(self) -> list[tuple[str, str]]:
        return [("Enter", self._verb)]

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.attempt(lambda: self._submit(event.value.strip()))


class Choice(Dialog):
    """One key for each answer. Keys typed before the question could be read do not count."""

    READING_S = 0.3  # nobody reacts to a new question sooner

    def __init__(
        self,
        wiring: Wiring,
        title: str,
        lines: list[str],
        answers: dict[str, Answer],
    ) -> None:
        super().__init__(wiring, title, lines)
        self._answers = answers
        self._opened = monotonic()

    def key_pairs(self) -> list[tuple[str, str]]:
        return [(key, answer.label) for key, answer in self._answers.items()]

    def on_key(self, event: events.Key) -> None:
        could_be_read = event.time > self._opened + self.READING_S
        if event.key in self._answers and could_be_read:
            event.stop()
            self.attempt(self._answers.pop(event.key).action)
