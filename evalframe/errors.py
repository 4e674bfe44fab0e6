"""The errors and the warning of evalframe.

Polars rebuilds an exception raised inside an expression from its message, so each class here
can be made from one string.
"""

from collections.abc import Iterable
from difflib import get_close_matches


class EvalframeError(Exception):
    """The base of every error that evalframe raises."""


class SchemaError(EvalframeError, ValueError):
    """The data is not a valid prediction frame."""


class ReadError(SchemaError):
    """A file is missing, damaged or ambiguous."""


class UsageError(EvalframeError, ValueError):
    """An argument is wrong, or does not fit the data."""


class MetricError(UsageError):
    """A metric is unknown, has a bad option, or does not fit the predictions."""


class LimitError(EvalframeError, ValueError):
    """The input is past one of the limits in `evalframe.limits`."""


class EvalframeWarning(UserWarning):
    """The result leaves something out, such as rows that were dropped on request."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known spelling, or nothing.

    >>> suggest("recal", ["recall", "brier"])
    " Did you mean 'recall'?"
    """
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def require_choice(argument: str, value: object, choices: Iterable[object]) -> None:
    """Raise unless `value` is one of `choices`."""
    allowed = list(choices)
    if value not in allowed:
        raise UsageError(
            f"{argument}={value!r} is not known. Use one of: {', '.join(map(repr, allowed))}."
        )


def require_level(level: object) -> None:
    """Raise unless `level` is a confidence level."""
    if not (isinstance(level, float) and 0 < level < 1):
        raise UsageError(f"level={level!r} must lie between 0 and 1, such as 0.95.")
