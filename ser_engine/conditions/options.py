"""The options of the built-in conditions and their valid values, for the parser and the functions alike."""

from dataclasses import dataclass
from numbers import Real

from ser_engine.errors import EngineError


@dataclass(frozen=True)
class NumberRange:
    """The valid values of a numeric option, limits included."""

    minimum: float
    maximum: float
    unit: str
    is_integer: bool = False

    def __contains__(self, value: object) -> bool:
        is_in_range = isinstance(value, Real) and self.minimum <= float(value) <= self.maximum
        return is_in_range and (not self.is_integer or float(value).is_integer())  # type: ignore[arg-type]

    def __str__(self) -> str:
        noun = "an integer" if self.is_integer else "a number"
        return f"{noun} from {self.minimum:g} to {self.maximum:g} {self.unit}".rstrip()


OPTION_VALUES: dict[str, NumberRange | tuple[str, ...]] = {
    "snr": NumberRange(-60, 100, "dB"),
    "type": ("pink", "white", "speech", "babble"),
    "hz": NumberRange(20, 96_000, "Hz"),
    "channels": NumberRange(1, 64, "", is_integer=True),
    "carrier": ("noise", "sine"),
    "envelope_hz": NumberRange(2, 1000, "Hz"),
    "rt60": NumberRange(0.05, 10, "s"),
    "drr": NumberRange(-40, 40, "dB"),
    "ms": NumberRange(50, 60_000, "ms"),
}


def check_options(**options: object) -> None:
    """Raise `EngineError` unless each value is valid for the key of `OPTION_VALUES` that names it."""
    for name, value in options.items():
        if value not in (valid := OPTION_VALUES[name]):
            expected = f"one of {', '.join(valid)}" if isinstance(valid, tuple) else valid
            actual = f"{value:g}" if isinstance(value, float) else repr(value)
            raise EngineError(f"{name} must be {expected}; got {actual}.")
