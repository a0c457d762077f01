"""What every screen has: the top bar, the status line and the line of keys."""

from typing import TYPE_CHECKING, cast

from textual.binding import Binding
from textual.screen import Screen

from spendgate import describe
from spendgate.text import Row, Span, countdown, spread, width_of
from spendgate.tui.pane import Pane
from spendgate_hook.call import now_ms
from spendgate_hook.money import dollars, micros

if TYPE_CHECKING:
    from spendgate.tui.app import Console


def hints(pairs: list[tuple[str, str]], width: int) -> Row:
    """Lay out as many keys as fit. The last two always stay."""
    groups: list[Row] = [[(key, "key"), (f" {label}  ", "dim")] for key, label in pairs]
    while len(groups) > 2 and sum(map(width_of, groups)) - 2 > width:
        del groups[-3]
    row = [span for group in groups for span in group]
    return [*row[:-1], (row[-1][0].rstrip(), "dim")] if row else row


def key_name(binding: Binding) -> str:
    return binding.key_display or binding.key.partition(",")[0]


class Page(Screen[None]):
    BINDINGS = [
        Binding("question_mark", "app.help", "help", key_display="?"),
        Binding("q", "app.quit", "quit"),
    ]
    is_queue = False
    status: Span = ("", "")

    @property
    def console_app(self) -> "Console":
        return cast("Console", self.app)

    def sync(self) -> None:
        """Follow the board."""
        self.redraw()

    def redraw(self) -> None:
        for pane in self.query(Pane):
            pane.redraw()

    def on_screen_resume(self) -> None:
        self.sync()

    def draw_top(self, width: int, _height: int) -> list[Row]:
        board = self.console_app.board
        left: Row = [
            (" spendgate ", "chip"),
            (" demo" if self.console_app.is_demo else "", "accent"),
            (" ", ""),
        ]
        if board.usage.paused:
            left += [(" PAUSED ", "alarm"), (" ", "")]
        if board.waiting and not self.is_queue:
            soonest = min(call.expires or 0 for call in board.waiting) - now_ms()
            return [
                [
                    *left,
                    (f" {len(board.waiting)} waiting, denied in {countdown(soonest)} ", "alarm"),
                    (" Esc to answer", "warn"),
                ]
            ]
        left.append((f"{len(board.waiting)} waiting", "warn") if board.waiting else ("idle", "dim"))
        day, limit = board.usage.day, board.policy.limits.day_usd
        budget = None if limit is None else micros(limit)
        held = f"{dollars(day.held)}{'+' * bool(day.unknown)}"
        brief = held if budget is None else f"{held} of {dollars(budget)}"
        forms = (describe.budget_line(day, budget), f"{brief} caps+bills", f"{held} caps+bills", "")
        text = next(form for form in forms if not form or width_of(left) + len(form) + 8 <= width)
        return [
            spread(left, [("today " if text else "", "dim"), (text, "money"), (" ", "")], width)
        ]

    def draw_status(self, _width: int, _height: int) -> list[Row]:
        return [[self.status]]

    def key_pairs(self) -> list[tuple[str, str]]:
        pages = (kind for kind in type(self).__mro__ if issubclass(kind, Page))
        bindings = (binding for kind in pages for binding in vars(kind).get("BINDINGS", []))
        return list({key_name(b): b.description for b in bindings if b.show}.items())

    def draw_keys(self, width: int, _height: int) -> list[Row]:
        return [hints(self.key_pairs(), width)]
