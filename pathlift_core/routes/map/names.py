"""What a place may be called."""

import unicodedata
from collections.abc import Collection
from itertools import islice

MAX_NAME_LENGTH = 200  # characters
_MOST_LISTED = 100


def checked_name(name: str, owner: str = "place") -> str:
    """Without the spaces around it."""
    name = as_text(name).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or any(map(_is_unwritable, name)):
        raise ValueError(f"a {owner}'s name must be one line of 1 to {MAX_NAME_LENGTH} characters")
    return name


def as_text(name: object) -> str:
    if not isinstance(name, str):
        raise ValueError(f"a place's name must be text, not {type(name).__name__}")
    return name


def folded(name: str) -> str:
    """Names that give the same here are one name."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def printable(text: str, longest: int = MAX_NAME_LENGTH) -> str:
    """As one line that is safe in a log or a drawing. An old map's names may need that."""
    line = "".join("\ufffd" if _is_unwritable(c) else c for c in text[:longest])
    return line if len(line) == len(text) else f"{line}..."


def listed(names: Collection[str], quote: str = "") -> str:
    """As one printable line."""
    words = [f"{quote}{printable(name)}{quote}" for name in islice(names, _MOST_LISTED)]
    return ", ".join(words + ["..."] * (len(names) > len(words))) or "none"


def _is_unwritable(character: str) -> bool:
    """A control character, a line break, half of a surrogate pair, or one that XML forbids."""
    kind = unicodedata.category(character)
    return kind in ("Cc", "Zl", "Zp", "Cs") or character in "\ufffe\uffff"
