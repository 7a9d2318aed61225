"""What tenfill raises and warns of."""

from collections.abc import Collection, Iterable


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the cure."""


class ConvergenceWarning(UserWarning):
    """A solve that was given a tolerance reached its cap on steps first."""


def check_range(name: str, *values: float, low: float = 0, high: float = 1e30) -> None:
    """Refuse a setting of a model that would make a solve hang or come out as NaN."""
    for value in values:
        if not low <= value <= high:
            reach = f"{low:g} or more" if high == 1e30 else f"from {low:g} to {high:g}"
            raise InputError(f"The model's {name} is {value}. Give a finite number, {reach}.")


def listed(names: Iterable[object], most: int = 30) -> str:
    """For a message, which a table of a thousand columns must not flood."""
    words = list(map(str, names))
    return ", ".join(words[:most]) + f" and {len(words) - most:,} more" * (len(words) > most)


def check_names(names: Iterable[object], known: Collection[object], lacking: str) -> None:
    """`lacking` begins the message, as "There is no variable" does."""
    for name in names:
        if name not in known:
            cure = f"Name one of: {listed(known)}" if len(known) else "There are no names: leave it out"
            raise InputError(f"{lacking} {name!r}. {cure}.")
