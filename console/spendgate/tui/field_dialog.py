"""Editing a call's arguments one field at a time."""

from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from spendgate.tui.dialogs import Dialog
from spendgate.tui.pane import Pane
from spendgate.tui.wiring import Wiring
from spendgate.view.fields import fields_of, with_value
from spendgate.view.text import Row, cells, pad, visible
from spendgate_hook.core.errors import FAULTS, error_message
from spendgate_hook.core.record import Json

_NUMBERS = "123456789"  # a pick is one key
_AROUND_LIST = 9  # lines that the border, the value, the keys and an error may take
_LEAST_LISTED = 3


class FieldDialog(Dialog):
    """No field is picked at first, so typing that was meant for elsewhere changes none."""

    BINDINGS = [
        Binding("up,shift+tab", "move(-1)", priority=True),
        Binding("down,tab", "move(1)", priority=True),
        Binding("ctrl+r", "raw"),
    ]
    FOCUS = "Input:enabled"

    def __init__(
        self,
        wiring: Wiring,
        title: str,
        arguments: Json,
        submit: Callable[[Json], object],
        raw_editor: Callable[[Json], Dialog],
    ) -> None:
        super().__init__(wiring, title, [])
        self._arguments = arguments
        self._submit = submit
        self._raw_editor = raw_editor
        self._fields = fields_of(arguments)
        self._texts = [visible(field.text) for field in self._fields]
        self._picked: int | None = None

    def fields(self) -> ComposeResult:
        yield Pane(self._draw_fields, "fields", "fitted")
        yield Input(compact=True, disabled=True)

    def key_pairs(self) -> list[tuple[str, str]]:
        if self._picked is None:
            return [("Ctrl+R", "raw JSON"), ("1-9 ↓", "pick a field")]
        return [("↑↓", "field"), ("Ctrl+R", "raw JSON"), ("Enter", "put on the card")]

    def _draw_fields(self, width: int, _height: int) -> list[Row]:
        if not self._fields:
            return [[("No field can be typed over.", "dim")]]
        room = max(_LEAST_LISTED, self.size.height - _AROUND_LIST)
        first = max(0, (self._picked or 0) - room + 1)
        listed = range(first, min(first + room, len(self._fields)))
        columns = min(width // 2, max(cells(field.name) for field in self._fields))
        rows = [self._field_row(index, columns) for index in listed]
        if below := len(self._fields) - listed.stop:
            rows.append([(f"    ↓ {below} more", "dim")])
        return rows

    def _field_row(self, index: int, columns: int) -> Row:
        field = self._fields[index]
        mark = ("  ", "")
        if index == self._picked:
            mark = ("> ", "cursor")
        role = ""
        if self._texts[index] != visible(field.text):
            role = "good"
        number = pad(_NUMBERS[index : index + 1], 2)
        name = f"{pad(field.name, columns)}  "
        return [mark, (number, "key"), (name, "dim"), (self._texts[index], role)]

    def _pick(self, index: int) -> None:
        self._picked = index
        box = self.query_one(Input)
        box.disabled = False
        with self.prevent(Input.Changed):
            box.value = self._texts[index]
        self.set_focus(box)
        box.select_all()
        self._redraw()

    def _redraw(self) -> None:
        self.show_error("")
        self.query_one("#fields", Pane).redraw()

    def on_resize(self) -> None:
        self.query_one("#fields", Pane).redraw()

    def on_key(self, event: events.Key) -> None:
        numbers = list(_NUMBERS[: len(self._fields)])
        if self._picked is None and event.key in numbers:
            event.stop()
            self._pick(numbers.index(event.key))

    def action_move(self, step: int) -> None:
        if self._picked is not None:
            self._pick((self._picked + step) % len(self._fields))
        elif self._fields:
            self._pick(0)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._picked is not None:
            self._texts[self._picked] = event.value
            self._redraw()

    def _changed_arguments(self) -> Json:
        arguments = self._arguments
        for field, text in zip(self._fields, self._texts, strict=True):
            if text != visible(field.text):
                arguments = with_value(arguments, field.path, field.read(text))
        return arguments

    def on_input_submitted(self) -> None:
        self.attempt(lambda: self._submit(self._changed_arguments()))

    def action_raw(self) -> None:
        try:
            self._navigator.replace(self._raw_editor(self._changed_arguments()))
        except ValueError as error:
            self.show_error(str(error))
        except FAULTS as error:
            self.show_error(error_message(error))
