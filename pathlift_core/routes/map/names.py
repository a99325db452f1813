"""What a place may be called."""

import unicodedata

MAX_NAME_LENGTH = 200  # characters


def checked_name(name: str) -> str:
    """A place's name, without the spaces around it."""
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or any(map(_is_unwritable, name)):
        raise ValueError(f"a place's name must be one line of 1 to {MAX_NAME_LENGTH} characters")
    return name


def folded(name: str) -> str:
    """Names that give the same here are one name."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _is_unwritable(character: str) -> bool:
    """A control character, or half of a surrogate pair."""
    return character < " " or "\ud800" <= character <= "\udfff"
