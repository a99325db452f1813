"""Any suite's results as Markdown, and as one HTML page that draws each failure."""

import base64
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

import numpy as np
from pydantic import BaseModel

from pathlift_core.bench.statistics import rate
from pathlift_core.sim.simulation import CONTACTS

Rows = list[list[str]]
Item = TypeVar("Item")
Columns = Mapping[str, Callable[[Any], object]]  # for each heading, from a row's data to its cell
_STYLE = """body { font: 15px system-ui; margin: 2em } table { border-collapse: collapse }
td, th { padding: .3em .8em; border-bottom: 1px solid #ccc; text-align: left }
figure { display: inline-block; vertical-align: top; width: 320px; margin: .5em }"""


class Report(NamedTuple):
    sections: Sequence[Rows | str]  # tables and paragraphs
    summary: dict[str, Any]  # for the results' file


def every_trial(results: Iterable[BaseModel]) -> dict[str, Any]:
    return {"trials": [result.model_dump(mode="json") for result in results]}


def grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def table(title: str, rows: Mapping[str, Any], columns: Columns) -> Rows:
    cells = ([name, *(str(cell(data)) for cell in columns.values())] for name, data in rows.items())
    return [[title, *columns], *cells]


def cell(estimate: dict[str, float], factor: float, decimals: int) -> str:
    mean, low, high = (f"{factor * estimate[key]:.{decimals}f}" for key in ("mean", "low", "high"))
    return f"{mean} [{low}, {high}]"


def successes(heading: str, is_success: Callable[[Any], bool]) -> Columns:
    """Their count and their rate, for rows that are lists of results."""
    return {
        heading: lambda own: f"{sum(map(is_success, own))} of {len(own)}",
        "%": lambda own: cell(rate(sum(map(is_success, own)), len(own)), 100, 0),
    }


def contacts(results: Iterable[Any]) -> int:
    return sum(result.outcome in CONTACTS for result in results)


def median(results: Iterable[Any], name: str, decimals: int) -> str:
    """Of those that have this measure."""
    known = [value for result in results if (value := getattr(result, name)) is not None]
    return f"{np.median(known):.{decimals}f}" if known else ""


def as_markdown(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def as_text(report: Report) -> str:
    return "\n\n".join(s if isinstance(s, str) else as_markdown(s) for s in report.sections)


def as_page(
    report: Report, settings: dict[str, Any], failures: Iterable[tuple[str, Path, BaseModel]]
) -> str:
    """Each failure is its group, its picture and its result."""
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>PathLift benchmark</title>'
        f"<style>{_STYLE}</style><h1>PathLift benchmark</h1><p>{escape(str(settings))}</p>",
        *(f"<p>{escape(s)}</p>" if isinstance(s, str) else _html(s) for s in report.sections),
        "<h2>Failures</h2><p>Grey is the taught route, blue the drive, orange a placed obstacle"
        " and purple a person. Each picture is 8 m across.</p>",
    ]
    for group, own in grouped(failures, lambda failure: unquote(failure[0]) or "All").items():
        parts.append(f"<details><summary>{escape(group)}: {len(own)}</summary>")
        for _, path, result in own:
            fields = result.model_dump(mode="json")
            how = ": {outcome} at {time:.0f} s ({status})" * ("outcome" in fields)
            caption = escape(f"Trial {path.stem}{how.format(**fields)}")
            picture = base64.b64encode(path.read_bytes()).decode()
            parts.append(
                f'<figure><img alt="{caption}" src="data:image/png;base64,{picture}">'
                f"<figcaption>{caption}</figcaption></figure>"
            )
        parts.append("</details>")
    return "\n".join(parts)


def _html(rows: Rows) -> str:
    def line(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table><br>"
