"""A run's results as JSON, as a Markdown table, and as one HTML page that draws each failure."""

import base64
from html import escape
from typing import Any

from pathlift_core.bench.run import VERSION, BenchmarkRun
from pathlift_core.bench.statistics import summarise
from pathlift_core.bench.trial import Result
from pathlift_core.sim.simulation import CONTACTS, Outcome

Rows = list[list[str]]
# Key, heading, factor and decimals:
_GOAL_COLUMNS = [
    ("sr", "SR, %", 100, 1),
    ("spl", "Efficiency, %", 100, 0),
    ("tr", "Progress, %", 100, 0),
]
_EXPLORING_COLUMNS = [("distance", "Distance before contact or time-out, m", 1, 1)]
_COLUMNS = [
    ("contacts", "Contacts, %", 100, 0),
    ("jerk", "Turn change, rad/s²", 1, 2),
    ("searched", "Guard searches, % of frames", 100, 0),
    ("step_time", "Step, ms", 1, 1),
]
_STYLE = """body { font: 15px system-ui; margin: 2em } table { border-collapse: collapse }
td, th { padding: .3em .8em; border-bottom: 1px solid #ccc; text-align: left }
figure { display: inline-block; vertical-align: top; width: 320px; margin: .5em }"""


def summary_of(run: BenchmarkRun, results: list[Result]) -> dict[str, Any]:
    """Each method is paired with the first."""
    own = {method: [r for r in results if r.method == method] for method in run.methods}
    return {
        "version": VERSION,
        "settings": run.settings.model_dump(),
        "prior": run.settings.prior_name,
        "trial_count": len(results) // len(own),
        "methods": {method: summarise(own[method], own[run.methods[0]]) for method in own},
        "trials": [result.model_dump(mode="json") for result in results],
    }


def as_text(summary: dict[str, Any]) -> str:
    return "\n\n".join([_title(summary), *map(as_markdown, _tables(summary))])


def as_page(run: BenchmarkRun, summary: dict[str, Any]) -> str:
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>PathLift benchmark</title>'
        f"<style>{_STYLE}</style><h1>PathLift benchmark</h1><p>{escape(_title(summary))}</p>"
        f"<p>{escape(str(run.settings))}</p>",
        *map(_html_table, _tables(summary)),
        "<h2>Failures</h2><p>Grey is the taught route, blue the drive, orange a placed obstacle"
        " and purple a person. Each picture is 8 m across.</p>",
    ]
    ordinary = {Outcome.ARRIVED.value} | (
        {Outcome.TIMED_OUT.value} if _explores(summary) else set()
    )
    for method in run.methods:
        failed = [
            t for t in summary["trials"] if t["method"] == method and t["outcome"] not in ordinary
        ]
        parts.append(f"<details><summary>{escape(method)}: {len(failed)}</summary>")
        for trial in failed:
            picture = base64.b64encode(run.picture(method, trial["trial"]).read_bytes()).decode()
            caption = escape("Trial {trial}: {outcome} at {time:.0f} s ({status})".format(**trial))
            parts.append(
                f'<figure><img alt="{caption}" src="data:image/png;base64,{picture}">'
                f"<figcaption>{caption}</figcaption></figure>"
            )
        parts.append("</details>")
    return "\n".join(parts)


def _explores(summary: dict[str, Any]) -> bool:
    return bool(summary["settings"]["explore"])


def _title(summary: dict[str, Any]) -> str:
    return (
        f"{summary['trial_count']} paired trials of each method; prior: {summary['prior']}."
        " Brackets hold 95 % intervals."
    )


def _tables(summary: dict[str, Any]) -> list[Rows]:
    methods = summary["methods"]
    columns = (_EXPLORING_COLUMNS if _explores(summary) else _GOAL_COLUMNS) + _COLUMNS
    metrics = [["Method", *(column[1] for column in columns)]]
    metrics += [
        [name, *(cell(own[key], *form) for key, _, *form in columns)]
        for name, own in methods.items()
    ]
    kinds = [
        o.value
        for o in Outcome
        if o == CONTACTS[0] or any(m["outcomes"][o.value] for m in methods.values())
    ]
    counts = [["Method", *kinds, f"SR against {next(iter(methods))}, points", "p"]]
    for name, own in methods.items():
        paired = [cell(own["paired"]["sr_difference"], 100, 1), f"{own['paired']['p']:.2g}"]
        counts.append([name, *(str(own["outcomes"][kind]) for kind in kinds), *paired])
    tables = [metrics, [row[:-2] for row in counts] if _explores(summary) else counts]
    return [*tables, _differences(methods), *summary.get("open_loop", {}).values()]


def _differences(methods: dict[str, Any]) -> Rows:
    """From the first method. Time and turn change count only the trials in which both arrive."""
    rows = [["Method", "Contacts in view", "Δ efficiency", "Δ time, s", "Δ turn change"]]
    for name, own in methods.items():
        forms = (("spl", 100, 1), ("time", 1, 1), ("jerk", 1, 3))
        cells = [cell(own["paired"][f"{key}_difference"], *form) for key, *form in forms]
        rows.append([name, str(own["hits_in_view"]), *cells])
    return rows


def cell(estimate: dict[str, float], factor: float, decimals: int) -> str:
    mean, low, high = (f"{factor * estimate[key]:.{decimals}f}" for key in ("mean", "low", "high"))
    return f"{mean} [{low}, {high}]"


def as_markdown(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _html_table(rows: Rows) -> str:
    def line(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table><br>"
