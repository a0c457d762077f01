"""Editing a call's arguments as JSON."""

import json
from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import TextArea

from spendgate.tui.dialogs import Dialog
from spendgate.tui.wiring import Wiring
from spendgate.view.fields import escaped_if_hidden
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.record import Json
from spendgate_hook.core.values import parse

MAX_CHARACTERS = 100_000  # the text area wraps all its text at once, and verdicts would wait


class Editor(Dialog):
    BINDINGS = [Binding("ctrl+s", "keep", "keep")]
    KEYS = [("Ctrl+S", "put on the card")]

    def __init__(
        self,
        wiring: Wiring,
        title: str,
        arguments: Json,
        submit: Callable[[Json], object],
    ) -> None:
        super().__init__(wiring, title, [])
        text = json.dumps(arguments, indent=2, ensure_ascii=False)
        if len(text) > MAX_CHARACTERS:
            raise GateError(
                "These arguments are too long to edit here. Use `spendgate approve --set`."
            )
        self._text = "".join(map(escaped_if_hidden, text))
        self._submit = submit
        self.add_class("tall")

    def fields(self) -> ComposeResult:
        yield TextArea(self._text, compact=True)

    def action_keep(self) -> None:
        self.attempt(lambda: self._submit(self._read()))

    def _read(self) -> Json:
        try:
            arguments = parse(self.query_one(TextArea).text)
        except json.JSONDecodeError as error:
            raise ValueError(f"Line {error.lineno}, column {error.colno}: {error.msg}.") from None
        if not isinstance(arguments, dict):
            raise ValueError("The arguments must be a JSON object.")
        return arguments
