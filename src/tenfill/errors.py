"""What tenfill raises and warns of."""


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
