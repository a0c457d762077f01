"""The report, as one HTML page that needs no script and no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from spendgate import describe
from spendgate.audit import report_rows
from spendgate.audit.report import TOP, Report, ranked
from spendgate.text import clock, visible
from spendgate_hook.call import now_ms
from spendgate_hook.money import dollars


def render_page(report: Report) -> str:
    pages = Environment(
        loader=PackageLoader("spendgate", "audit"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"dollars": dollars, "clock": clock, "ranked": ranked}
    return pages.get_template("report.html").render(
        report=report, words=report_rows, describe=describe, top=TOP, now=now_ms()
    )
