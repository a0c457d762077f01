"""The report, as one HTML page that needs no script and no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from spendgate.audit.report import TOP, Report, ranked
from spendgate.view import describe, report_rows
from spendgate.view.text import clock, visible
from spendgate_hook.core.call import short
from spendgate_hook.core.clock import now_ms
from spendgate_hook.core.money import dollars


def templates() -> Environment:
    pages = Environment(
        loader=PackageLoader("spendgate", "view"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"dollars": dollars, "clock": clock, "ranked": ranked, "short": short}
    return pages


def render_page(report: Report) -> str:
    return (
        templates()
        .get_template("report.html")
        .render(report=report, words=report_rows, describe=describe, top=TOP, now=now_ms())
    )
