"""Reading the gate, which anyone may do, and finding things in it by a short id."""

import json
import os

from spendgate_hook.core.call import Call
from spendgate_hook.core.errors import FAULTS, GateError
from spendgate_hook.core.project import Project
from spendgate_hook.core.record import Json
from spendgate_hook.core.values import digest
from spendgate_hook.gate.gate import Gate
from spendgate_hook.home import Home
from spendgate_hook.hosts.claude.settings_files import is_new
from spendgate_hook.policy.projects import Projects
from spendgate_hook.policy.repositories import root_of
from spendgate_hook.store.database import LedgerDamaged
from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.search import calls_starting, sessions_starting

_PATIENCE_S = 1  # only tidying up would write, and that can be left to the next command


def open_read_only(home: Home) -> Gate:
    """Open the gate to read it. Where nothing was ever set up, it reads as empty."""
    if is_new(home):
        return Gate(home, Ledger.empty())
    home.require()
    gate = Gate(home, Ledger(home.ledger, _PATIENCE_S))
    try:
        gate.sweep()
    except LedgerDamaged:
        raise
    except FAULTS:
        pass  # locked or unwritable, it can still be read
    return gate


def real_arguments(gate: Gate, call: Call) -> Json | None:
    """Return exactly what the agent asked for, or None while the spool does not have it."""
    recorded: Json = json.loads(call.arguments)
    return recorded if digest(recorded) == call.digest else gate.spool.arguments(call)


def find_call(ledger: Ledger, prefix: str, waiting_first: bool = False) -> Call:
    found = []
    if waiting_first:
        found = [call for call in ledger.waiting() if call.id.startswith(prefix)]
    if not found:
        found = calls_starting(ledger, prefix)
    if not found or not prefix:
        raise GateError(f"No call has the id {prefix!r}. `spendgate pending` and `log` list them.")
    if len(found) > 1:
        raise GateError(f"More than one call has an id that starts with {prefix}. Give more of it.")
    return found[0]


def find_session(ledger: Ledger, prefix: str) -> str:
    """Expand a short id. A session that has made no call yet is taken as written."""
    found = sessions_starting(ledger, prefix)
    if len(found) > 1 or not prefix:
        raise GateError(f"More than one session may start with {prefix!r}. Give more of the id.")
    return found[0] if found else prefix


def find_project(ledger: Ledger, projects: Projects, text: str) -> Project:
    """Take a name, or the path of any folder in a project, even one that has spent nothing yet."""
    if text.startswith(("/", ".", "~")) or "/" in text.rstrip("/"):
        folder = os.path.abspath(os.path.expanduser(text))
        if not os.path.isdir(folder):
            raise GateError(f"There is no folder {folder}.")
        return projects.of(folder, root_of(folder))
    if text in projects.named:
        return projects.named[text]
    known = known_projects(ledger, projects)
    found = [project for project in known if project.name == text.rstrip("/")]
    if len(found) != 1:
        what = "More than one project is" if found else "No project is"
        keys = ", ".join(project.key for project in found or known) or "none yet"
        raise GateError(f"{what} called {text}. Give a path, or one of: {keys}.")
    return found[0]


def known_projects(ledger: Ledger, projects: Projects) -> list[Project]:
    """Return the named ones, and then any other that has spent."""
    spent = (projects.of(folder, root) for _, folder, root, _ in ledger.place_totals())
    return list((projects.named | {project.key: project for project in spent}).values())
