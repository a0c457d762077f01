"""What the queue's keys do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from time import monotonic

from textual.binding import Binding

from spendgate.desk.loop_plan import requests_of
from spendgate.desk.runs import require_waiting
from spendgate.tui import loop_questions, questions, queue_rows
from spendgate.tui.arming import VerdictKey
from spendgate.tui.budget_dialog import BudgetDialog
from spendgate.tui.grant_dialog import GrantDialog
from spendgate.tui.history_screen import History
from spendgate.tui.keys import HELP_NOTE, KEYS
from spendgate.tui.lookout import Lookout, News
from spendgate.tui.meanwhile_screen import Meanwhile
from spendgate.tui.queue_view import QueueView
from spendgate.tui.reader_screen import Reader
from spendgate.tui.wiring import Wiring
from spendgate.view import card_rows, costs, describe, meanwhile
from spendgate.view.card import Card
from spendgate.view.text import Row, Span, paragraph, plural, span_of_time
from spendgate_hook.core.call import Call
from spendgate_hook.core.clock import now_ms
from spendgate_hook.core.errors import FAULTS, GateError, error_message
from spendgate_hook.core.record import Json
from spendgate_hook.gate.standing import is_away

_TOO_SOON = "Too soon to be meant for this call. Look, then press again."
_CHANGED = "You changed this request. First approve it with a, or press Esc."
_AWAY = "Away: calls wait up to a day. z says that you are back."
_LEAST_EXTENSION_S = 60  # a short timeout_s would add too little to be worth a key
_AROUND_MARKED_LINES = 8  # what the dialog needs besides its list of calls
_LEAST_MARKED_LINES = 2


class _Report(Enum):
    """How the status line tells of a verdict."""

    APPROVED = ("Approved", "good")
    DENIED = ("Denied", "bad")
    STOPPED = ("Denied and stopped", "bad")

    def __init__(self, verb: str, role: str) -> None:
        self.verb = verb
        self.role = role


class QueueScreen(QueueView):
    BINDINGS = [binding for group in KEYS.values() for binding in group]

    def __init__(
        self,
        wiring: Wiring,
        installed_in: Callable[[], list[str]],
        after_action: Callable[[], None],
    ) -> None:
        super().__init__(wiring, installed_in)
        self._key = wiring.key
        self._lookout = Lookout(wiring.board)
        self._unseen = ""  # news that made way for a waiting call
        self._after_action = after_action

    def key_groups(self) -> dict[str, list[Binding]]:
        inherited = [binding for binding in self.own_bindings() if binding not in self.BINDINGS]
        return {**KEYS, "Anywhere": inherited}

    def help_rows(self, width: int) -> Iterator[Row]:
        yield from super().help_rows(width)
        yield []
        yield from paragraph(HELP_NOTE, "dim", width)

    def _resting_status(self) -> Span:
        if self._unseen:
            return self._unseen, "warn"
        if self._is_away():
            return _AWAY, "warn"
        return super()._resting_status()

    def _is_away(self) -> bool:
        try:
            return is_away(self.board.desk.ledger)
        except FAULTS:  # the notices name the fault
            return False

    @contextmanager
    def _acting(self) -> Iterator[None]:
        """Show a failure in the status line, and afterwards what has changed."""
        try:
            yield
        except FAULTS as error:
            self.say(error_message(error), "bad")
            # What was meant for a dialog that did not open must not decide a call.
            self.selection.arming.disarm_all(self._key.arrived_at)
        self._after_action()
        if not self._unseen and not self._is_away():
            self._lookout.acted()

    def _shown(self) -> tuple[Call, Card]:
        """Return the call on screen."""
        if self.selection.call is None or self.selection.card is None:
            raise GateError("No call is on screen.")
        return self.selection.call, self.selection.card

    def _meant_by(self, kind: VerdictKey) -> Call:
        """Return the call on screen, only if the key in hand can have been meant for it."""
        counts = self.selection.arming.press(kind, self._key.arrived_at)
        if self.selection.call and not counts:
            raise GateError(_TOO_SOON)
        call, _ = self._shown()
        return call

    def _decide(self, calls: list[Call], report: _Report, decide: Callable[[Call], Call]) -> None:
        done = []
        failure = None
        for call in calls:
            try:
                done.append(decide(call))
            except GateError as error:
                failure = error
        if failure and not done:
            raise failure

        if len(done) == 1:
            what = f"{describe.name(done[0])}, {costs.cost(done[0])}"
        else:
            what = f"{plural(len(done), 'call')}, {costs.total(done)}"
        self.say(f"{report.verb} {what}. {failure or ''}", report.role)

    def action_approve(self) -> None:
        # Taken now, so that a dialog approves the changes that it showed.
        edits = {call_id: edit.arguments for call_id, edit in self.selection.edits.items()}

        def approve_one(call: Call) -> Call:
            return self.board.desk.approve(call.id, edits.get(call.id))

        def approve(calls: list[Call]) -> None:
            self._decide(calls, _Report.APPROVED, approve_one)

        with self._acting():
            call = self._meant_by(VerdictKey.APPROVE)
            if marked := self.selection.marked():
                room = max(_LEAST_MARKED_LINES, self.size.height - _AROUND_MARKED_LINES)
                approve_all = partial(approve, marked)
                self.navigator.open(
                    questions.approve_marked(self.wiring, marked, room, approve_all)
                )
            elif why_not := questions.over_a_limit(self.board, self.selection.revised(call)):
                raise GateError(why_not)
            else:
                approve([call])

    def _deny(self, calls: list[Call], message: str | None = None, stop: bool = False) -> None:
        if stop:
            report = _Report.STOPPED
        else:
            report = _Report.DENIED
        self._decide(calls, report, lambda call: self.board.desk.deny(call.id, message, stop))

    def action_deny(self, stop: bool = False) -> None:
        with self._acting():
            call = self._meant_by(VerdictKey.DENY)
            if marked := self.selection.marked():
                self._deny(marked, stop=stop)
            elif stop and call.is_request:
                self._deny([call])
                self.say("Denied. A request cannot end the turn; R refuses the rest.", "bad")
            else:
                self._deny([call], stop=stop)

    def action_allow_more(self) -> None:
        with self._acting():
            if self.selection.loop is None:
                raise GateError("No script's request is on screen. A approves the next N calls.")
            self._allow_more_like(self._meant_by(VerdictKey.APPROVE))

    def action_approve_run(self) -> None:
        with self._acting():
            if self.selection.call:
                self._allow_more_like(self._meant_by(VerdictKey.APPROVE))
            else:
                self._allow_more_like(self._selected_or_last())

    def _allow_more_like(self, call: Call) -> None:
        if call.id in self.selection.edits:  # it would be sent as it was asked
            raise GateError(_CHANGED)
        if self.selection.loop:
            self.navigator.open(loop_questions.allow_more(self.wiring, call, self.say))
        else:
            changed = self.selection.edits
            self.navigator.open(questions.approve_run(self.wiring, call, changed, self.say))

    def action_refuse_rest(self) -> None:
        with self._acting():
            loop = self.selection.loop
            if loop is None:
                self.selection.arming.disarm_all(self._key.arrived_at)
                self.navigator.open(loop_questions.refuse_running(self.wiring, self.say))
                return
            # It cannot be taken back, so like an approval it needs a card that has been seen.
            self._meant_by(VerdictKey.APPROVE)
            loop_questions.refuse(self.wiring, loop, self.say)

    def action_deny_with_message(self) -> None:
        with self._acting():
            call, _ = self._shown()  # the dialog names its call, and needs Enter
            calls = self.selection.marked() or [call]
            deny = partial(self._deny, calls)
            self.navigator.open(questions.deny_with_message(self.wiring, calls, deny))

    def action_extend(self) -> None:
        with self._acting():
            call, _ = self._shown()
            extension_s = max(_LEAST_EXTENSION_S, self.board.policy.timeout_s)
            longer = self.board.desk.extend(call.id, extension_s)
            added_ms = (longer.expires_at_ms or 0) - (call.expires_at_ms or 0)
            others = self._others_of_loop(call)
            for other in others:
                with suppress(GateError):  # it has gone meanwhile
                    self.board.desk.extend(other.id, extension_s)
            whom = "it"
            if others:
                whom = "the loop's waiting requests"
            self.say(f"Gave {whom} {span_of_time(added_ms)} more.")

    def _others_of_loop(self, call: Call) -> list[Call]:
        if self.selection.loop is None:
            return []
        waiting = requests_of(self.selection.loop, self.board.waiting)
        return [other for other in waiting if other.id != call.id]

    def _seen(self) -> tuple[Call, Card]:
        """Return the call on screen, unless it has only just taken another's place."""
        shown = self._shown()
        if not self.selection.arming.would_count(VerdictKey.DENY, self._key.arrived_at):
            raise GateError(_TOO_SOON)
        return shown

    def _change(self, call: Call, arguments: Json) -> None:
        require_waiting(self.board.desk, call)
        self.selection.edit(call, arguments)

    def action_lower_cap(self) -> None:
        with self._acting():
            call, card = self._seen()
            edit = partial(self._change, call)
            self.navigator.open(questions.lower_cap(self.wiring, call, card, edit))

    def action_edit(self) -> None:
        with self._acting():
            call, card = self._seen()
            edit = partial(self._change, call)
            self.navigator.open(questions.edit_fields(self.wiring, card, edit))

    def action_edit_json(self) -> None:
        with self._acting():
            call, card = self._seen()
            edit = partial(self._change, call)
            self.navigator.open(questions.edit_json(self.wiring, call, edit, card.arguments))

    def action_undo(self) -> None:
        with self._acting():
            self.selection.marks.clear()
            call = self.selection.call
            if call and call.id in self.selection.edits:
                self.selection.edit(call, None)
                self.selection.arming.disarm(self._key.arrived_at, VerdictKey.APPROVE)

    def action_mark(self) -> None:
        with self._acting():
            call, card = self._seen()
            if self.selection.loop:
                raise GateError("A loop's requests are decided together with m or R.")
            if not card.is_plain:
                raise GateError("This line loops or does more than spend, so decide it on its own.")
            self.selection.marks ^= {call.id}
            self.selection.move(self.selection.index + 1)

    def action_grant_project(self) -> None:
        with self._acting():
            self.navigator.open(GrantDialog(self.wiring, self._selected_or_last(), self.say))

    def action_budget(self) -> None:
        with self._acting():
            self.navigator.open(BudgetDialog(self.wiring, self._selected_or_last(), self.say))

    def _selected_or_last(self) -> Call:
        last_paid = next((call for call in self.board.recent if call.units), None)
        call = self.selection.call or last_paid
        if call is None:
            raise GateError("That starts from a paid call, and none has been made yet.")
        return call

    def action_revoke(self) -> None:
        with self._acting():
            self.navigator.open(questions.revoke(self.wiring, self.say))

    def action_raise_limit(self) -> None:
        with self._acting():
            selected = self.selection.call and self.selection.revised(self.selection.call)
            self.navigator.open(questions.raise_limit(self.wiring, self.say, selected))

    def action_class_tool(self) -> None:
        with self._acting():
            call, _ = self._shown()
            self.navigator.open(questions.class_tool(self.wiring, call, self.say))

    def action_pause(self) -> None:
        with self._acting():
            if self.board.usage.paused:
                self.navigator.open(questions.resume(self.wiring, self.say))
            else:
                denied = self.board.desk.pause()
                self.say(f"Paused, and denied {plural(len(denied), 'waiting call')}.", "bad")

    def action_away(self) -> None:
        with self._acting():
            if not self._is_away():
                self.navigator.open(questions.go_away(self.wiring, self._go_away))
                return
            self.board.desk.set_away(False)
            self.say("Back. New calls wait as long as the policy says.")
            self._show_news(self._lookout.news())

    def _go_away(self) -> None:
        self.board.desk.set_away(True)
        if not self._unseen:
            self._lookout.looked(now_ms())
        self.say(_AWAY, "warn")

    def welcome_back(self) -> None:
        """Open on what happened meanwhile, unless that would hide a call that waits."""
        if self.wiring.is_demo or self.board.fault:
            return
        with suppress(*FAULTS):  # the queue matters more
            news = self._lookout.news()
            if not self.board.waiting:
                self._show_news(news)
            elif news.calls:
                self._unseen = f"Meanwhile (w): {meanwhile.summary(news.calls)}."
                self.sync()

    def action_meanwhile(self) -> None:
        with self._acting():
            news = self._lookout.news()
            if not news.calls:
                news = self._lookout.last_day()
            if not news.calls:
                raise GateError("In the last day nothing was missed, refused or granted.")
            self._show_news(news)

    def _show_news(self, news: News) -> None:
        if not news.calls:
            return
        self._unseen = ""
        self._lookout.looked(news.until_ms)
        self.navigator.open(Meanwhile(self.wiring, news, self._disarm))

    def _disarm(self) -> None:
        self.selection.arming.disarm_all(monotonic())

    def action_move(self, step: int) -> None:
        self.selection.move(self.selection.index + step)
        self.redraw()

    def action_view(self) -> None:
        with self._acting():
            _, card = self._shown()
            rows = partial(card_rows.whole, card)
            self.navigator.open(Reader(self.wiring, "The call in full", rows))

    def action_notices(self) -> None:
        rows = partial(queue_rows.all_notices, self.board)
        self.navigator.open(Reader(self.wiring, "Notices", rows))

    def action_history(self) -> None:
        self.navigator.open(History(self.wiring))
