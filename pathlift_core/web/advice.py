"""What the robot is doing, in the words of whoever looks after it; and what to do about it."""

from typing import Literal, NamedTuple

from pathlift_core.types import DEAD_ENDS, FAULTS, PAUSES, UNDER_WAY, Status, code_of

Tone = Literal["idle", "busy", "held", "trouble"]
_FETCH_HELP = "If it stays so, tell whoever set the robot up."
_WORDS: dict[Status, tuple[str, str]] = {
    Status.NO_GOAL: ("Ready", ""),
    Status.CANCELLED: ("Ready", ""),
    Status.ARRIVED: ("Arrived", ""),
    Status.NO_PLAN: ("Starting up", ""),
    Status.NEW_GOAL: ("Setting off", ""),
    Status.SEARCHING: ("Finding out where it is", ""),
    Status.CONFIRMING: ("Checking that it has arrived", ""),
    Status.PAUSED: ("Paused", "It stands until someone presses Resume."),
    Status.HELD: ("Waiting for your word", "See that all is clear around it, then press Resume."),
    Status.EMERGENCY_STOP: (
        "Its emergency stop is on",
        "Find out why, and release it where it was set. This page cannot.",
    ),
    Status.NO_DEADMAN: ("Nobody holds its deadman switch", "Hold the switch, and it drives on."),
    Status.DRY_RUN: ("On a dry run", "It was started so that it never moves."),
    Status.LOST: (
        "It does not know where it is",
        "Tell it where it is, or bring it back onto a taught way.",
    ),
    Status.UNCONFIRMED: (
        "It is not sure that it has arrived",
        "Look whether it is at the right place. If not, tell it where it is.",
    ),
    Status.NO_WAY: (
        "No open way leads there",
        "Open a closed stretch or remove a zone, or choose another place.",
    ),
    Status.BLOCKED: ("Its way is blocked", "Move what is in its way, or close that stretch."),
    Status.DOOR_SHUT: ("Waiting at a shut door", "Open the door, and it drives on."),
    Status.NOT_DOCKED: ("It could not dock", "See that the station stands as it was taught."),
    Status.IN_ZONE: (
        "It stands in a zone that it must keep out of",
        "Bring it out by hand, or remove that zone.",
    ),
    Status.TOO_CLOSE: (
        "Something is too close to it",
        "Move it away, and see that nothing covers the sensors.",
    ),
    Status.STALLED: (
        "Its wheels do not turn",
        "Check the wheels, the motor switch and the stop button, then press Resume.",
    ),
    Status.GOAL_REFUSED: ("It cannot go there", "Choose another place, point or photo."),
    Status.INCOMPLETE: ("It did not reach every place", "The history says why."),
    Status.GAVE_UP: ("It has given up", f"A fault held it for too long. {_FETCH_HELP}"),
    **dict.fromkeys(
        (Status.INPUT_MISSING, Status.INPUT_LATE, Status.INPUT_BAD, Status.NO_DEPTH),
        ("A sensor or a program has failed", f"Check its cables and lenses. {_FETCH_HELP}"),
    ),
}
_OTHER_FAULT = ("It has stopped for a fault", _FETCH_HELP)
_ON_ITS_WAY = UNDER_WAY | {Status.LOOKING, Status.BACKING_OFF}
_AT_REST = {Status.NO_GOAL, Status.CANCELLED, Status.ARRIVED, Status.NO_PLAN}
_FAILURES = {Status.GOAL_REFUSED, Status.INCOMPLETE, Status.GAVE_UP, Status.STALE_PRIOR}


class Advice(NamedTuple):
    tone: Tone
    headline: str
    detail: str = ""  # the robot's own words, where they add something
    advice: str = ""


def advise(reason: str, goal: str) -> Advice:
    """`goal` is empty if it has none."""
    code = code_of(reason)
    tone = _tone_of(code)
    if goal and code in _ON_ITS_WAY:  # These take turns too often for a headline.
        return Advice(tone, f"Going to {goal}", "" if code is Status.DRIVING else sentence(reason))
    usual = _OTHER_FAULT if tone == "trouble" else (sentence(reason), "")
    headline, advice = _WORDS.get(code, usual)
    if code in DEAD_ENDS:
        advice += " It keeps trying meanwhile." if goal else " Then send it again."
    is_news = reason != code.value if code in _WORDS else tone == "trouble"
    return Advice(
        tone, headline, sentence(reason) if is_news and code is not Status.NO_GOAL else "", advice
    )


def sentence(text: str) -> str:
    text = str(text)
    return text[:1].upper() + text[1:]


def _tone_of(code: Status) -> Tone:
    if code in PAUSES or code is Status.DOOR_SHUT:
        return "held"
    if code in FAULTS | DEAD_ENDS | _FAILURES:
        return "trouble"
    return "idle" if code in _AT_REST else "busy"
