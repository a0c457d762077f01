"""What the queue's keys ask about a loop, each tied to the loop that it was opened on."""

from functools import partial

from spendgate.desk.loop_plan import Loop, loop_to_allow, requests_of
from spendgate.desk.loops import refuse_loop
from spendgate.tui.dialogs import Answer, Choice, Dialog
from spendgate.tui.loop_dialog import LoopDialog
from spendgate.tui.wiring import Say, Wiring
from spendgate.view import describe, loop_replies
from spendgate.view.text import fit
from spendgate_hook.core.call import Call
from spendgate_hook.core.errors import GateError

_NUMBERED_ANSWERS = 9  # an answer is one key
_LOOP_COLUMNS = 52  # one line of a dialog in a terminal of 60 columns


def allow_more(wiring: Wiring, call: Call, say: Say) -> Dialog:
    waiting = requests_of(loop_to_allow(call), wiring.board.waiting)
    return LoopDialog(wiring, call, waiting, say)


def refuse(wiring: Wiring, loop: Loop, say: Say) -> None:
    say(loop_replies.refused(refuse_loop(wiring.board.desk, loop)), "bad")


def refuse_running(wiring: Wiring, say: Say) -> Dialog:
    """Offer the loops that are between two requests, or need no verdict for now."""
    running = list(wiring.board.running_loops.items())[:_NUMBERED_ANSWERS]
    if not running:
        raise GateError("No script's request is on screen, and no loop is running.")
    title = "Refuse the rest of a loop?"
    if len(running) == 1:
        ((loop, last),) = running
        lines = [_line(loop, last), "All that it sends from now on is denied."]
        answer = Answer("refuse the rest", partial(refuse, wiring, loop, say))
        return Choice(wiring, title, lines, {"y": answer})
    lines = []
    answers = {}
    for number, (loop, last) in enumerate(running, start=1):
        lines.append(fit(f"{number}  {_line(loop, last)}", _LOOP_COLUMNS))
        answers[str(number)] = Answer("this one", partial(refuse, wiring, loop, say))
    return Choice(wiring, title, lines, answers)


def _line(loop: Loop, last: Call | None) -> str:
    if last is None:
        return describe.loop(loop.id)
    parts = (describe.project(last.project), describe.name(last), describe.about(last))
    return fit(" · ".join(filter(None, parts)), _LOOP_COLUMNS)
