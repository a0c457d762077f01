"""The audit."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from spendgate.audit import history
from spendgate.audit.query import CAUSES, OUTCOMES, end_of, parse_query, start_of
from spendgate.cli.options import json_option
from spendgate.cli.output import print_json, print_rows, say, width, with_progress
from spendgate.desk.lookup import find_call, open_read_only
from spendgate.view import describe, exports, timeline
from spendgate.view.table import Table
from spendgate.view.text import Row, plural, visible
from spendgate_hook.core.call import Call
from spendgate_hook.core.record import Json
from spendgate_hook.home import Home
from spendgate_hook.store.search import Filter, count, oldest_first

F = TypeVar("F", bound=Callable[..., None])
_FORMULA_STARTS = (
    "=",
    "+",
    "-",
    "@",
    "＝",
    "＋",
    "－",
    "＠",
)  # a spreadsheet would run such a cell


def filter_options(command: F) -> F:
    options = [
        click.option(
            "--since",
            type=start_of,
            metavar="WHEN",
            help="Such as 2h, 7d, yesterday or 2027-01-31.",
        ),
        click.option("--until", type=end_of, metavar="WHEN", help="A day named here is included."),
        click.option("--session", metavar="ID", help="May be shortened."),
        click.option("--project", metavar="NAME", help="A folder's name or path."),
        click.option("--tool", metavar="NAME", help="A short or full name."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@filter_options
@click.option("--outcome", type=click.Choice(OUTCOMES))
@click.option("--cause", type=click.Choice(CAUSES))
@click.option("--search", metavar="TEXT", help="Search for just this text.")
@click.option("-n", "--last", type=click.IntRange(1, 10**9), metavar="N", help="Only the last N.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing calls as they change.")
@click.option("--events", is_flag=True, help="Grants, pauses and other changes instead of calls.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, safe to open in a spreadsheet.")
@click.pass_obj
def log(
    home: Home,
    /,
    words: tuple[str, ...],
    search: str | None,
    last: int | None,
    follow: bool,
    events: bool,
    as_json: bool,
    as_csv: bool,
    **filters: Any,
) -> None:
    """List paid calls and their verdicts, oldest first.

    TEXT is searched for in arguments, messages, names, models and ids. It may also hold filters as
    the console takes them, such as outcome:denied.
    """
    if as_json and as_csv:
        raise click.UsageError("Choose --json or --csv.")
    try:
        wanted = parse_query(" ".join(words))
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    filters["text"] = search
    wanted = wanted._replace(**{name: v for name, v in filters.items() if v is not None})
    if events and (follow or any((wanted.project, wanted.tool, wanted.outcome, wanted.cause))):
        raise click.UsageError("--events takes only TEXT, --since, --until, --session and -n.")
    ledger = open_read_only(home).ledger
    if events:
        entries = history.events(ledger, wanted, describe.event_text)[-(last or 0) :]
        if as_json or as_csv:
            _export(map(exports.event_json, entries), as_csv, exports.event_fields())
        else:
            print_rows(row for entry in entries for row in describe.event_rows(entry, width()))
        return
    calls: Iterable[Call]
    if follow:
        calls = history.follow(lambda: open_read_only(home).ledger, wanted, last, sys.stdout.flush)
    else:
        calls = oldest_first(ledger, wanted, last)
        if not sys.stdout.isatty() and not last and wanted == Filter():
            calls = with_progress(calls, lambda: count(ledger), "Exporting")
    if as_json or as_csv:
        _export(map(exports.call_json, calls), as_csv, exports.call_fields())
    else:
        print_rows(_table(calls), clip=True)


def _table(calls: Iterable[Call]) -> Iterator[Row]:
    table, is_empty = Table(width(), ids=True), True
    for call in calls:
        if is_empty:
            yield table.heading()
        yield table.row(call)
        is_empty = False
    if is_empty:
        click.echo("No calls on record match.", err=True)


def _export(objects: Iterable[Json], as_csv: bool, fields: list[str]) -> None:
    if as_csv:
        writer = csv.writer(sys.stdout)
        writer.writerow(fields)
        writer.writerows(map(_cell, value.values()) for value in objects)
    else:
        print_json(objects)


def _cell(value: object) -> object:
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = visible(value)
    if text.lstrip().startswith(_FORMULA_STARTS):
        return f"'{text}"
    return text


@click.command()
@click.argument("call_id", metavar="ID")
@json_option
@click.pass_obj
def show(home: Home, call_id: str, as_json: bool) -> None:
    """Show one call in full, with its timeline."""
    ledger = open_read_only(home).ledger
    call = find_call(ledger, call_id)
    steps = timeline.steps(ledger, call)
    if as_json:
        story = [{"time": exports.rfc3339(time), "text": text} for time, text in steps]
        print_json([{**exports.call_json(call), "timeline": story}])
    else:
        print_rows(timeline.rows(call, steps, width()))


@click.command()
@filter_options
@click.option(
    "--html",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write one self-contained page with charts.",
)
@json_option
@click.pass_obj
def report(home: Home, /, html: Path | None, as_json: bool, **filters: Any) -> None:
    """Sum up where the money went, and what was refused."""
    from spendgate.audit.report import build_report
    from spendgate.view import report_rows
    from spendgate.view.report_json import report_json

    result = build_report(open_read_only(home).ledger, Filter(**filters))
    if html:
        from spendgate.view.report_page import render_page

        with click.open_file(html, "w", encoding="utf-8") as page:
            page.write(render_page(result))
        click.echo(f"Wrote {html}", err=True)
    if as_json:
        print_json([report_json(result)])
    elif not html:
        print_rows(report_rows.rows(result, min(width(), 110)), clip=True)


@click.command()
@click.option(
    "--head", metavar="HASH", help="A head printed earlier, which must still be in the chain."
)
@json_option
@click.pass_context
def verify(ctx: click.Context, head: str | None, as_json: bool) -> None:
    """Check that the record is whole, and print its head hash."""
    from spendgate.audit.verify import verify_ledger

    if head is not None and not re.fullmatch(r"[0-9a-fA-F]{12,64}", head):
        raise click.BadParameter("give the hash, or its first 12 digits.", param_hint="--head")
    ctx.obj.require()
    open_read_only(ctx.obj).ledger.close()
    result = verify_ledger(ctx.obj.ledger, head, with_progress)
    whole = f"The record is whole: {plural(result.records, 'record')}."
    lines = [f"FAILED: {result.fault}"] if result.fault else [whole, f"Head: {result.head}"]
    say(as_json, {"ok": not result.fault, **result._asdict()}, *lines)
    ctx.exit(bool(result.fault))
