"""Budgets, and spending that is approved in advance."""

import sys

import click

from spendgate.cli.options import json_option
from spendgate.cli.output import say
from spendgate.desk.budgets import raise_project_limit, set_budget
from spendgate.desk.desk import Desk, open_desk
from spendgate.desk.grants import Stop, draft_for, lifting, stops
from spendgate.desk.lookup import find_project, find_session, known_projects
from spendgate.desk.until import minutes_until
from spendgate.view import describe, exports
from spendgate.view.project_line import project_json, project_line
from spendgate.view.text import usd, visible
from spendgate_hook.core.clock import now_ms
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.project import Project
from spendgate_hook.core.rules import limit_name, limit_value
from spendgate_hook.core.usage import UNCOUNTED, Grant
from spendgate_hook.gate.standing import project_usage
from spendgate_hook.home import Home
from spendgate_hook.policy import cache as policies
from spendgate_hook.policy.projects import Projects
from spendgate_hook.policy.repositories import main_checkout
from spendgate_hook.store.search import sessions_starting

_SHORT_GRANT_CALLS = 5
_SHORT_GRANT_MINUTES = 15


@click.command()
@click.argument("name", required=False)
@click.option("--usd", "total_usd", type=usd, help="The most that it may ever spend.")
@click.option("--day-usd", type=usd, help="The most in one day.")
@click.option("--month-usd", type=usd, help="The most in one month.")
@click.option("--path", "paths", metavar="DIR", multiple=True, help="A folder of the project.")
@json_option
@click.pass_obj
def budget(
    home: Home,
    /,
    name: str | None,
    paths: tuple[str, ...],
    as_json: bool,
    **given: int | None,
) -> None:
    """Set a project's budget, or show what each has used.

    Calls under its paths count, the past ones too. What you do not give stays as it is.
    """
    limits = {key: amount for key, amount in given.items() if amount is not None}
    if name is None and (limits or paths):
        raise click.UsageError("Give the project's name, as in: spendgate budget acme --usd 60")
    desk = open_desk(home, "run `spendgate budget`")
    before = _projects(home)
    if name and (limits or paths):
        set_budget(desk, name, limits, list(paths))
    projects = _projects(home)
    shown = known_projects(desk.ledger, projects)
    if name:
        shown = [find_project(desk.ledger, projects, name)]
        shown += _deprived(desk, before, projects, name)
    for project in shown:
        spent = project_usage(desk.ledger, project, projects)
        say(as_json, project_json(spent), f"{project.key}: {project_line(spent)}")
    if not shown and not as_json:
        click.echo("No project yet. Make one: spendgate budget acme --usd 60 --path DIR")


def _deprived(desk: Desk, before: Projects, after: Projects, name: str) -> list[Project]:
    """Return the other named projects whose past calls have just moved to this one."""
    places = [(folder, root) for _, folder, root, _ in desk.ledger.place_totals()]
    keys = {before.of(*place).key for place in places if after.of(*place).key == name}
    return [after.named[key] for key in sorted(keys - {name}) if key in after.named]


def _projects(home: Home) -> Projects:
    policy = policies.load(home)
    if policy.error:
        raise GateError(policy.error)
    return Projects(policy)


@click.command()
@click.option("--project", "name", metavar="NAME", help="For all its sessions, later ones too.")
@click.option("--session", metavar="ID", help="For one session, as `pending` shows it.")
@click.option("--usd", "amount", type=usd, required=True, help="The most that it may spend.")
@click.option("--until", type=minutes_until, metavar="WHEN", help="Such as 8am, 18:30 or 10h.")
@click.option("--minutes", type=float, help="For how long, instead.  [default: 15]")
@click.option(
    "--calls", type=int, help="How many calls.  [default: 5; any with --project or --until]"
)
@click.option("--tool", metavar="NAME", help="Only this tool.")
@click.option(
    "--raise/--no-raise",
    "should_raise",
    default=None,
    help="Raise the limits that would stop it early.  [default: ask]",
)
@json_option
@click.pass_obj
def grant(
    home: Home,
    name: str | None,
    session: str | None,
    amount: int,
    until: float | None,
    minutes: float | None,
    calls: int | None,
    tool: str | None,
    should_raise: bool | None,
    as_json: bool,
) -> None:
    """Approve a project's or a session's next calls in advance.

    The grant ends with its dollars, its time or its calls, whichever runs out first. It never
    passes a limit, and never covers a call of unknown cost.
    """
    if (name is None) == (session is None):
        raise click.UsageError("Give one of --project and --session.")
    if until is not None and minutes is not None:
        raise click.UsageError("Choose --until or --minutes.")
    if calls is None and name is None and until is None:
        calls = _SHORT_GRANT_CALLS
    minutes = next(span for span in (until, minutes, _SHORT_GRANT_MINUTES) if span is not None)

    desk = open_desk(home, "run `spendgate grant`")
    project = None if name is None else find_project(desk.ledger, _projects(home), name)
    session_id = "" if session is None else find_session(desk.ledger, session)
    draft = draft_for(session_id, project, amount, calls).but(tool=tool)
    desk.check_grant(draft, minutes)
    in_the_way = stops(desk.gate, draft)
    can_ask = should_raise is None and sys.stdin.isatty() and not as_json
    raised = [stop for stop in in_the_way if should_raise or _agrees(stop, can_ask)]
    replaced = desk.replaced_by(draft)
    made = _give(desk, draft, minutes, raised)

    left = [stop for stop in in_the_way if stop not in raised]
    whom = "" if made.project else f"session {made.session_id}: "
    lines = [
        f"Grant {made.id} for {whom}{describe.grant_left(made, now_ms(), made.project)}.",
        *(f"It replaces grant {earlier.id}." for earlier in replaced),
        *(f"Raised: {_raise_text(stop)}." for stop in raised),
        *(stop.text for stop in left),
        *([_how_to_lift(made)] if left else []),
        *_reminders(desk, made),
    ]
    value = exports.grant_json(made) | {"will_be_stopped_by": [stop.limit for stop in left]}
    say(as_json, value, *lines)


def _agrees(stop: Stop, can_ask: bool) -> bool:
    return can_ask and click.confirm(visible(f"{stop.text} Raise it, so that {_raise_text(stop)}?"))


def _raise_text(stop: Stop) -> str:
    if not stop.can_lift:
        called = limit_name(stop.limit, stop.project)
        return f"{called} is {limit_value(stop.limit, stop.to)} in the policy"
    if stop.limit == "session_calls" and stop.to >= UNCOUNTED:
        return "session_calls does not count while the grant lasts"
    return f"{stop.limit} is {limit_value(stop.limit, stop.to)} while the grant lasts"


def _give(desk: Desk, draft: Grant, minutes: float, raised: list[Stop]) -> Grant:
    for stop in raised:
        if not stop.can_lift:
            raise_project_limit(desk, stop.project, stop.limit, stop.to)
    return desk.give(lifting(draft, raised), minutes)


def _how_to_lift(made: Grant) -> str:
    if made.project:
        return "To lift that, give the same command with --raise."
    return "To lift that, revoke this grant and make it again with --raise."


def _reminders(desk: Desk, made: Grant) -> list[str]:
    lines = []
    if made.project is None and not sessions_starting(desk.ledger, made.session_id):
        lines.append("That session has made no paid call yet, so its id must be exact.")
    projects = Projects(policies.load(desk.home))
    if made.project and made.project not in projects.named and not main_checkout(made.project):
        lines.append("To cover sessions that start in its subfolders, name it: `spendgate budget`.")
    waiting = desk.ledger.waiting()
    if any(made.is_for(c.session_id, projects.of(c.project, c.root).key) for c in waiting):
        lines.append("What waits already still needs its own verdict: see `spendgate pending`.")
    return lines
