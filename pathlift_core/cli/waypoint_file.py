"""A file of waypoints: x (ahead) and y (left) on each line, or a JSON list of such pairs."""

import csv
import json
import re
from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import Array, as_floats
from pathlift_core.io.files import read_text

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's error, such as #REF!
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def read_waypoints(path: Path) -> Array:
    """(N, 2). A header may name the columns x and y; titles and # comments are passed over."""
    text = read_text(path)
    try:
        if text.lstrip().startswith("["):
            return as_floats(json.loads(text), "the list", ("N", 2))
        return _parse_table(text)
    except (ValueError, csv.Error, RecursionError) as error:
        raise ValueError(f"cannot read waypoints from {path}: {error}") from error


def _parse_table(text: str) -> Array:
    rows = _rows(text)
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells, rows[-1][1])), None)
    if first is None:
        raise ValueError("no line holds an x and a y")
    names = [re.split(r"[\s(\[_]", cell.lower())[0] for cell in rows[first - 1][1]] if first else []
    has_header = names.count("x") == names.count("y") == 1
    names = names if has_header else ["x", "y"]
    columns = [names.index("x"), names.index("y")]
    waypoints = []
    for line, cells in rows[first:]:
        if not max(columns) < len(cells) <= len(names):
            hint = "" if has_header else ": give x and y alone, or name the columns in a header"
            raise ValueError(f"line {line} has {len(cells)} values, not {len(names)}{hint}")
        pair = [cells[column] for column in columns]
        for cell in pair:
            if not _NUMBER.fullmatch(cell):
                raise ValueError(f"line {line}: {cell[:40]!r} is not a number")
        waypoints.append([float(cell.replace(",", ".")) for cell in pair])
    return np.array(waypoints)


def _rows(text: str) -> list[tuple[int, list[str]]]:
    """Each line that holds anything, with its number. The last one decides the separator."""
    lines = [
        (number, content)
        for number, line in enumerate(text.replace("\N{MINUS SIGN}", "-").splitlines(), 1)
        if re.search(r'[^\s,;|"]', content := _COMMENT.split(line)[0])
    ]
    last = lines[-1][1].strip() if lines else ""
    separator = next((mark for mark in ";\t|," if mark in last), " ")
    rows = []
    for number, content in lines:
        content = " ".join(content.split()) if separator == " " else content
        reader = csv.reader([content], delimiter=separator, skipinitialspace=True)
        cells = [cell.strip() for cell in next(reader)]
        while not cells[-1]:
            cells.pop()
        rows.append((number, cells))
    return rows


def _is_data(cells: list[str], last_row: list[str]) -> bool:
    """A row with a mistake in it is still data: taking it for a title would drop it unseen."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    no_words = not any(character.isalpha() for character in "".join(cells))
    has_digits = any(character.isdigit() for character in "".join(cells))
    return (
        all(numbers) or (no_words and has_digits) or (any(numbers) and len(cells) == len(last_row))
    )
