"""A file of waypoints: x (ahead) and y (left) on each line, or a JSON list of such pairs."""

import csv
import json
import re
from itertools import dropwhile
from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import Array, as_floats
from pathlift_core.io.files import read_text

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's error, such as #REF!
_UNIT = re.compile(r"\s*[(\[][^,;)\]]*[)\]]")  # such as (m)
_SYNONYMS = {"ahead": "x", "forward": "x", "left": "y", "lateral": "y"}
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
    lines = text.replace("\N{MINUS SIGN}", "-").splitlines()
    contents = [_COMMENT.split(line)[0] for line in lines]
    filled = [number for number, line in enumerate(contents) if re.search(r'[^\s,;|"]', line)]
    last = contents[filled[-1]].strip() if filled else ""
    separator = next((mark for mark in ";\t|," if mark in last), " ")
    rows = {number: _cells(contents[number], separator) for number in filled}
    data = list(dropwhile(lambda number: not _is_data(rows[number], rows[filled[-1]]), filled))
    if not data:
        raise ValueError("no line holds an x and a y")

    header = _header(lines[: data[0]], separator, len(rows[data[0]]))
    if not header and len(data) > 1 and rows[data[0]] == ["", "0", "1"]:  # pandas', with its index
        header = ["", "x", "y"]
        data.pop(0)
    elif not header and len(data) > 1 and rows[data[0]] == ["0", "1"]:
        raise ValueError(
            f"line {data[0] + 1} may be pandas' column numbers: put x,y there or above"
        )
    names = header or ["x", "y"]
    columns = [names.index("x"), names.index("y")]
    waypoints = []
    for number in data:
        cells = rows[number]
        if not max(columns) < len(cells) <= len(names):
            hint = "" if header else ": give x and y alone, or name the columns in a header"
            raise ValueError(f"line {number + 1} has {len(cells)} values, not {len(names)}{hint}")
        pair = [cells[column] for column in columns]
        for cell in pair:
            if not _NUMBER.fullmatch(cell):
                raise ValueError(f"line {number + 1}: {cell[:40]!r} is not a number")
        waypoints.append([float(cell.replace(",", ".")) for cell in pair])
    return np.array(waypoints)


def _cells(line: str, separator: str) -> list[str]:
    """Without empty ones at the end."""
    line = " ".join(line.split()) if separator == " " else line
    reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
    cells = [cell.strip() for cell in next(reader, [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _header(lines: list[str], separator: str, width: int) -> list[str]:
    """From the last line or comment that names both axes: "x", "y" or "" for each column."""
    for number, line in reversed(list(enumerate(lines, 1))):
        text = _UNIT.sub("", line.lstrip("#% ")).rpartition(":")[2]
        own_separator = next((mark for mark in (separator, ",", ";") if mark in text), " ")
        cells = _cells(text, own_separator)
        names = _axes(cells)
        if "x" not in names or "y" not in names:
            continue
        is_clear = names.count("x") == names.count("y") == 1
        is_wordy = max(len(cell.split()) for cell in cells) > 2
        is_sentence = is_wordy or (own_separator == " " and len(names) > width)
        if is_clear and not is_sentence:
            return names
        if not is_sentence or names.index("y") < names.index("x"):
            raise ValueError(f"line {number} leaves in doubt which columns are x and y")
    return []


def _axes(cells: list[str]) -> list[str]:
    """Where several columns name an axis, as `x` and `vel_x` do, the position's counts."""
    words = [re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", cell) for cell in cells]
    words = [[_SYNONYMS.get(word.lower(), word.lower()) for word in cell] for cell in words]
    axes = [""] * len(cells)
    for axis in "xy":
        naming = [index for index, cell in enumerate(words) if axis in cell]
        positions = [i for i in naming if words[i][0] == axis or {"pos", "position"} & {*words[i]}]
        for index in positions or naming:
            axes[index] = axis
    return axes


def _is_data(cells: list[str], last_row: list[str]) -> bool:
    """A row with a mistake in it is still data: taking it for a title would drop it unseen."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    no_words = not any(character.isalpha() for character in "".join(cells))
    has_digits = any(character.isdigit() for character in "".join(cells))
    return (
        all(numbers) or (no_words and has_digits) or (any(numbers) and len(cells) == len(last_row))
    )
