"""The one widget that draws text. It takes rows, never markup, and repaints only changed lines."""

from collections.abc import Callable
from itertools import zip_longest

from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from spendgate.view.text import Row, fit_row, visible

ROLES = (
    "dim",
    "faint",
    "strong",
    "heading",
    "accent",
    "changed",
    "money",
    "cap",
    "good",
    "warn",
    "bad",
    "alarm",
    "key",
    "chip",
    "off",
    "cursor",
)


class Pane(Widget):
    ALLOW_SELECT = False
    COMPONENT_CLASSES = {f"pane--{role}" for role in ROLES}

    def __init__(self, draw: Callable[[int, int], list[Row]], id: str, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self._draw = draw
        self._caption = ""
        self._width = 0
        self._roles: dict[tuple[str, bool], Style] = {}
        self.rows: list[Row] = []

    def caption(self, text: str) -> None:
        edge, _ = self.styles.border_left
        if text and not edge:  # no corner to pad it
            text = f" {text} "
        if text != self._caption:
            self._caption = text
            self.border_title = Content(visible(text))

    def redraw(self) -> None:
        width, height = self.size
        if width:  # a pane with no rows has no size, so it keeps the last width that it had
            self._width = width
        if not self._width:
            return
        old_rows = self.rows
        self.rows = self._draw(self._width, height)
        if self.has_class("fitted") and len(self.rows) != height:
            self.styles.height = len(self.rows)

        changed = []
        for y, (old, new) in enumerate(zip_longest(old_rows, self.rows)):
            if y < height and old != new:
                changed.append(Region(0, y, self._width, 1))
        if changed:
            self.refresh(*changed)

    def on_resize(self) -> None:
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._roles.clear()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        row: Row = []
        if y < len(self.rows):
            row = fit_row(self.rows[y], width)
        lit = _has_cursor(row)
        segments = [Segment(visible(text), self._style(role, lit)) for text, role in row]
        return Strip(segments).adjust_cell_length(width, self._style("", lit))

    def _style(self, role: str, lit: bool) -> Style:
        if (role, lit) not in self._roles:
            self._roles[role, lit] = self._make_style(role, lit)
        return self._roles[role, lit]

    def _make_style(self, role: str, lit: bool) -> Style:
        if role:
            style = self.get_component_rich_style(f"pane--{role}")
        else:
            style = self.rich_style
        if lit and role != "alarm":  # an alarm has a background of its own
            style += Style(bgcolor=self.get_component_rich_style("pane--cursor").bgcolor)
        return style


def _has_cursor(row: Row) -> bool:
    if not row:
        return False
    _, role = row[0]
    return role == "cursor"
