"""How much charge is left, and how much a way will take. Charges are shares of a full one."""

import math

from pathlift_core.rounds.settings import RoundSettings

_DETOURS = 1.25  # metres driven for each one of the taught way
_TRUST = 0.05  # of a charge: so much driving weighs as much as the setting does
_NOISE = 0.03  # in a reading


class Battery:
    """It learns the drain for each metre. Between readings, it goes by the distance driven."""

    def __init__(self, settings: RoundSettings) -> None:
        self._settings = settings
        self.level = math.nan
        self._is_in_percent = False
        self._last_level = math.nan  # at the last step
        self._used = _TRUST
        self._driven = _TRUST * settings.range  # m

    def read(self, level: float) -> None:
        """Some drivers give 0 to 100."""
        if 0 <= level <= 150:
            self._is_in_percent |= level > 1.5
            self.level = min(level / 100 if self._is_in_percent else level, 1.0)

    def drive(self, metres: float) -> None:
        """Call it for each step, even one of no length."""
        if metres > 0 and math.isfinite(self._last_level):
            self.level -= self._drain * metres
            self._used = max(self._used + self._last_level - self.level, _TRUST / 10)
            self._driven += metres
            if self._used > 1:  # A battery ages.
                self._used /= 2
                self._driven /= 2
        self._last_level = self.level

    @property
    def is_charged(self) -> bool:
        return self.level >= self._settings.charged

    def lasts(self, metres: float) -> bool:
        """With the reserve to spare. It is taken to, if its level is not known."""
        return not self.level < self._needed(metres)

    def could_last(self, metres: float) -> bool:
        """Once it is charged."""
        return math.isnan(self.level) or self._needed(metres) + _NOISE <= self._settings.charged

    @property
    def _drain(self) -> float:
        return self._used / self._driven

    def _needed(self, metres: float) -> float:
        return self._settings.reserve + self._drain * _DETOURS * metres
