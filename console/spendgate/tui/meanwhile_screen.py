"""What happened while the operator was away, and approving a missed call for its retry."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding

from spendgate.desk.grants import approve_retry, is_missed
from spendgate.tui.board import Board
from spendgate.tui.dialogs import Answer, Choice
from spendgate.tui.lookout import MOST_CALLS, News
from spendgate.tui.pane import Pane
from spendgate.tui.reader_screen import Reader, Scrolling
from spendgate.tui.scroller import Scroller
from spendgate.tui.wiring import Wiring
from spendgate.view import costs, describe, meanwhile
from spendgate.view.meanwhile import Fold
from spendgate.view.text import Row, clock, fit, plural
from spendgate_hook.core.call import Call, retry_key
from spendgate_hook.core.project import Project
from spendgate_hook.policy.projects import Projects

_RETRY_COLUMNS = 200  # four lines of the smallest dialog
_REMARK_COLUMNS = 52  # one line of a dialog in a terminal of 60 columns
_RETRY = Binding("a", "retry", "approve retry", tooltip="Let this call pass once if it comes again")


class _Line(NamedTuple):
    row: Row
    fold: int | None = None  # None for a project's heading
    call: Call | None = None  # None for several, folded


def _waiting_rows(board: Board) -> list[Row]:
    if not board.waiting:
        return []
    return [[(f" {plural(len(board.waiting), 'call')} waiting now: Esc goes back ", "alarm")]]


def _has_retry(board: Board, call: Call, project: Project) -> bool:
    retries = {grant.retry for grant in board.grants if grant.project == project.key}
    return is_missed(call) and bool(retries - {None}) and retry_key(call) in retries


class Meanwhile(Scrolling):
    BINDINGS = [
        Binding("escape,w,backspace", "back", "queue", key_display="Esc", tooltip="To the queue"),
        Binding(
            "enter,v,a",
            "open",
            "open",
            key_display="Enter",
            tooltip="Unfold like calls, or read one in full and approve its retry",
        ),
    ]
    heading = "Meanwhile"

    def __init__(self, wiring: Wiring, news: News, before_leaving: Callable[[], None]) -> None:
        scroller = Scroller(
            "list",
            count_lines=lambda _width: len(self._lines),
            draw_lines=self._draw_lines,
            cursor=lambda: self._cursor,
        )
        super().__init__(wiring, scroller)
        self._news = news
        self._before_leaving = before_leaving
        self._folds = meanwhile.folds_of(news.calls, Projects(self.board.policy))
        self._unfolded: set[int] = set()
        self._lines = self._lay_out()
        self._cursor = 1  # beneath the first heading

    def compose(self) -> ComposeResult:
        yield Pane(self.draw_top, "top")
        yield Pane(lambda _width, _height: _waiting_rows(self.board), "notices", "fitted")
        yield self.scroller
        yield Pane(self.draw_keys, "keys")

    def own_bindings(self) -> list[Binding]:
        return [binding for binding in super().own_bindings() if binding.key != "escape"]

    def _lay_out(self) -> list[_Line]:
        lines = []
        last_project = None
        for index, fold in enumerate(self._folds):
            if fold.project.key != last_project:
                last_project = fold.project.key
                lines.append(_Line(meanwhile.project_row(fold.project, self._folds)))
            lines += self._fold_lines(index, fold)
        return lines

    def _fold_lines(self, index: int, fold: Fold) -> list[_Line]:
        if len(fold.calls) == 1:
            return [_Line(meanwhile.fold_row(fold), index, fold.calls[0])]
        lines = [_Line(meanwhile.fold_row(fold), index)]
        if index in self._unfolded:
            for row, call in zip(meanwhile.call_rows(fold), fold.calls, strict=True):
                lines.append(_Line(row, index, call))
        return lines

    def _draw_lines(self, _width: int, lines: range) -> list[Row]:
        caption = f"Meanwhile · since {clock(self._news.since_ms, '%a %d %b %H:%M')}"
        if len(self._news.calls) == MOST_CALLS:
            caption += f" · the last {MOST_CALLS:,}"
        self.scroller.caption(caption)
        return [self._draw_line(index) for index in lines]

    def _draw_line(self, index: int) -> Row:
        line = self._lines[index]
        if line.fold is None:
            return line.row
        row: Row = [("  ", "")]
        if index == self._cursor:
            row = [("> ", "cursor")]
        if line.call and _has_retry(self.board, line.call, self._folds[line.fold].project):
            row.append(("retry approved ", "good"))
        return row + line.row

    def action_move(self, step: int) -> None:
        self._cursor = max(1, min(self._cursor + step, len(self._lines) - 1))
        if self._lines[self._cursor].fold is None:  # a heading is stepped over
            self._cursor += step // abs(step)
        if self._cursor == 1:
            self.scroller.scroll_by(-len(self._lines))
        self.redraw()

    def action_open(self) -> None:
        line = self._lines[self._cursor]
        if line.fold is None:
            return
        if line.call:
            self.navigator.open(MissedCall(self.wiring, line.call, self._folds[line.fold].project))
            return
        self._unfolded ^= {line.fold}
        self._lines = self._lay_out()
        self.redraw()

    def action_back(self) -> None:
        self._before_leaving()
        super().action_back()


class MissedCall(Reader):
    BINDINGS = [_RETRY]

    def __init__(self, wiring: Wiring, call: Call, project: Project) -> None:
        super().__init__(wiring, "The call in full", partial(meanwhile.in_whole, call, project))
        self._call = call
        self._project = project

    def compose(self) -> ComposeResult:
        yield Pane(self.draw_top, "top")
        yield Pane(lambda _width, _height: _waiting_rows(self.board), "notices", "fitted")
        yield self.scroller
        yield Pane(self.draw_status, "status")
        yield Pane(self.draw_keys, "keys")

    def own_bindings(self) -> list[Binding]:
        bindings = super().own_bindings()
        if not is_missed(self._call):
            bindings.remove(_RETRY)
        return bindings

    def action_retry(self) -> None:
        call = self._call
        if not is_missed(call):
            self.status = ("This call did not miss its verdict, so it has no retry.", "bad")
            self.redraw()
            return
        lines = [
            f"{describe.name(call)}, {costs.cost(call)}",
            fit(describe.about(call), _RETRY_COLUMNS),
            f"If {self.board.names.of(call)} sends just this again within a day, it passes once.",
        ]
        if call.limit_hit:
            lines.append(f"It must still fit under {call.limit_hit}.")
        answers = {"y": Answer("approve the retry", self._approve)}
        self.navigator.open(Choice(self.wiring, "Approve its retry?", lines, answers))

    def _approve(self) -> None:
        approve_retry(self.board.desk, self._call)
        self.board.refresh()
        self.status = ("Approved. Tell the agent to try it again.", "good")
