"""What tenfill raises and warns of."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the cure."""


class ConvergenceWarning(UserWarning):
    """A solve that was given a tolerance reached its cap on steps first."""
