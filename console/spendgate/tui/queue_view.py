"""Drawing the main screen: the queue, the selected call and recent verdicts."""

from collections.abc import Callable
from functools import partial
from math import inf
from time import monotonic

from textual import events
from textual.app import ComposeResult
from textual.containers import Container

from spendgate.tui import queue_rows, room
from spendgate.tui.arming import VerdictKey
from spendgate.tui.chrome import SHORT_FROM_LINES, WIDE_FROM_COLUMNS, Page, hints, key_pair
from spendgate.tui.keys import (
    ALLOW_MORE,
    CLASS_TOOL,
    HELP,
    IDLE_KEYS,
    LOWER_CAP,
    PAUSE,
    REFUSE_REST,
)
from spendgate.tui.pane import Pane
from spendgate.tui.scroller import Scroller
from spendgate.tui.selection import Selection
from spendgate.tui.wiring import Wiring
from spendgate.view import card_rows, costs
from spendgate.view.text import Row, Span, paragraph, width_of
from spendgate_hook.core.charge import Doubt

STATUS_S = 8  # long enough to read a result, and gone before it passes for a later one's
DEMO_HINT = "Scripted agents, no real money. Try a, d, c, A, m and R."

_LINES_PER_NOTICE = 6  # notices take a sixth of the screen at most
_LEAST_NOTICE_LINES = 2
_CLASS_HINT_AT = 2  # after the keys that deny, so that a narrow line keeps it
_RAISE_CHIP = " L raise limit "  # in place of the approve key, which would be refused
_LOOP_HINTS_COLUMNS = 64  # any narrower, and a loop's keys leave room only for help


class QueueView(Page):
    is_queue = True

    def __init__(self, wiring: Wiring, installed_in: Callable[[], list[str]]) -> None:
        super().__init__(wiring)
        self.selection = Selection(wiring.board)
        self._installed_in = installed_in
        self._said_at = -inf
        self._left_on: str | None = None
        self._rearm_due = False
        self._shared: tuple[room.Room, bool] | None = None

    def compose(self) -> ComposeResult:
        yield Pane(self.draw_top, "top")
        yield Pane(self._draw_notices, "notices", "fitted")
        with Container(id="body"):
            yield Scroller(
                "queue",
                count_lines=lambda _width: len(self.board.queue),
                draw_lines=self._draw_queue,
                cursor=lambda: self.selection.index,
            )
            yield Pane(self._draw_card, "card", "box")
            yield Pane(partial(queue_rows.recent_rows, self.board), "recent", "box")
        yield Pane(self.draw_status, "status")
        yield Pane(self.draw_keys, "keys")

    def say(self, text: str, role: str = "good") -> None:
        self.status = (text, role)
        self._said_at = monotonic()

    def sync(self) -> None:
        self.selection.follow()
        if monotonic() - self._said_at > STATUS_S:
            self.status = self._resting_status()
        self.redraw()

    def _resting_status(self) -> Span:
        if self.wiring.is_demo:
            return DEMO_HINT, "dim"
        return "", "dim"

    def redraw(self) -> None:
        self.query_one("#card", Pane).caption(self._card_caption())
        self.query_one("#recent", Pane).caption("Recent")
        super().redraw()
        self._share_room()
        self._follow_arming()

    def on_resize(self) -> None:
        self.redraw()

    def _share_room(self) -> None:
        columns, lines = self.size
        notices = len(self.query_one("#notices", Pane).rows)
        card = self.selection.card
        has_changes = bool(card and card.marks)
        shares = room.share(columns, lines, notices, len(self.board.queue), has_changes)
        is_wide = columns >= WIDE_FROM_COLUMNS
        if (shares, is_wide) == self._shared:  # setting a style lays the whole screen out again
            return
        self._shared = (shares, is_wide)
        rows = f"{shares.queue} 1fr"
        if shares.recent and not is_wide:
            rows += f" {shares.recent}"
        self.query_one("#body").styles.grid_rows = rows
        self.query_one("#recent").display = bool(shares.recent)

    def _queue_caption(self, shown: range) -> str:
        caption = "Waiting"
        if self.board.waiting:
            caption += f" {self.selection.index + 1}/{len(self.board.queue)}"
        if marked := self.selection.marked():
            caption += f" · {len(marked)} marked, {costs.total(marked)}"
        if hidden := queue_rows.out_of_view(self.selection.lines, shown):
            caption += f" · {hidden}"
        return caption

    def _card_caption(self) -> str:
        if self.selection.card is None:
            return ""
        return card_rows.title(self.selection.card)

    def _follow_arming(self) -> None:
        """Tell the arming when this frame is painted, and redraw when the approve key is back."""
        arming = self.selection.arming
        if arming.awaits_paint:
            self.call_after_refresh(lambda: arming.painted(monotonic()))
        wait_s = arming.wait_s(VerdictKey.APPROVE, monotonic())
        if wait_s > 0 and not self._rearm_due:
            self._rearm_due = True
            self.set_timer(wait_s, self._rearm)

    def _rearm(self) -> None:
        self._rearm_due = False
        self.redraw()

    def on_screen_suspend(self) -> None:
        self._left_on = self.selection.id
        self.redraw()

    def on_screen_resume(self) -> None:
        self.board.refresh()
        self.selection.follow()
        if self._left_on != self.selection.id:
            self.selection.arming.disarm_all(monotonic())  # it changed out of sight

    def on_click(self, event: events.Click) -> None:
        queue = self.query_one("#queue", Scroller)
        offset = event.get_content_offset(queue)
        if offset and event.widget is queue:
            self.selection.move(queue.line_at(offset.y))
            self.redraw()

    def _draw_notices(self, width: int, _height: int) -> list[Row]:
        height = self.size.height
        if height < SHORT_FROM_LINES and self.board.waiting:
            most = 1
        else:
            most = max(_LEAST_NOTICE_LINES, height // _LINES_PER_NOTICE)
        return queue_rows.notices(self.board, width, most)

    def _draw_queue(self, width: int, lines: range) -> list[Row]:
        self.query_one("#queue", Pane).caption(self._queue_caption(lines))
        shown = self.selection.lines[lines.start : lines.stop]
        if not shown:
            return [[("Empty.", "dim")]]
        columns = queue_rows.columns_for(shown, width)
        rows = []
        for line in shown:
            call = line.calls[0]
            row = queue_rows.queue_row(
                line,
                columns,
                is_selected=call.id == self.selection.id,
                is_marked=call.id in self.selection.marks,
                width=width,
            )
            rows.append(row)
        return rows

    def _draw_card(self, width: int, height: int) -> list[Row]:
        if card := self.selection.card:
            notes = self.selection.edit_notes()
            return card_rows.fitted(card, width, height, notes)
        if self.selection.call:
            return paragraph(
                "Waiting for this call's arguments. It cannot be approved without them.",
                "warn",
                width,
            )
        if self.wiring.is_demo:
            return queue_rows.empty_card(self.board, None, width, height)
        return queue_rows.empty_card(self.board, self._installed_in(), width, height)

    def draw_keys(self, width: int, _height: int) -> list[Row]:
        if not self.is_active:  # a dialog has the keys
            return []
        if self.board.usage.paused:
            return [self._idle_hints("resume", width)]
        call = self.selection.call
        if call is None:
            return [self._idle_hints(PAUSE.description, width)]

        pairs = self.key_pairs()
        if call.doubt == Doubt.TOOL:
            pairs.insert(_CLASS_HINT_AT, key_pair(CLASS_TOOL))
        if call.is_request:
            pairs.remove(key_pair(LOWER_CAP))
        if self.selection.loop:
            pairs = _with_loop_keys(pairs, width)
        first: Row = [self._approve_chip(), ("  ", "")]
        card = self.selection.card
        if card and card.overrun and not self.selection.marks:
            first = [(_RAISE_CHIP, "chip"), ("  ", "")]
        return [first + hints(pairs, width - width_of(first))]

    def _approve_chip(self) -> Span:
        if self.selection.marks:
            chip = " a approve marked "
        else:
            chip = " a approve "
        is_armed = self.selection.arming.is_armed(VerdictKey.APPROVE, monotonic())
        if self.selection.card and is_armed:
            return chip, "chip"
        return " disarmed".ljust(len(chip)), "off"  # as wide, so that the other keys stay put

    def _idle_hints(self, pause_label: str, width: int) -> Row:
        pairs = [(PAUSE.key, pause_label), *map(key_pair, IDLE_KEYS)]
        if self.board.running_loops:
            pairs.insert(0, key_pair(REFUSE_REST))
        return hints(pairs, width)


def _with_loop_keys(pairs: list[tuple[str, str]], width: int) -> list[tuple[str, str]]:
    deny, *others = pairs
    if width < _LOOP_HINTS_COLUMNS:
        others = [key_pair(HELP)]
    return [deny, key_pair(ALLOW_MORE), key_pair(REFUSE_REST), *others]
