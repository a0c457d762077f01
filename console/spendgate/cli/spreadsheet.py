"""Printing CSV whose cells stay text in a spreadsheet."""

import csv
import json
import sys
from collections.abc import Iterable

import click

from spendgate.cli.output import print_json
from spendgate.view.text import visible
from spendgate_hook.core.record import Json

_FORMULA_STARTS = tuple("=+-@＝＋－＠")  # a spreadsheet would run such a cell

csv_option = click.option(
    "--csv", "as_csv", is_flag=True, help="Print CSV, safe to open in a spreadsheet."
)


def export(objects: Iterable[Json], as_csv: bool, fields: list[str]) -> None:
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
