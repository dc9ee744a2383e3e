"""Exception and warning classes, one per cause, and helpers that format their messages."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

MAX_LISTED_NAMES = 20
MIN_SIMILARITY = 0.75


class ResampleError(ValueError):
    """Base class of the errors that this package raises. The message states the cause and the remedy."""


class InvalidParameterError(ResampleError):
    """A parameter, flag or config key is unknown, is out of range, or does not match the table's columns or classes."""


class InvalidInputError(ResampleError):
    """The input cannot be read, or its values cannot be resampled."""


class NotFittedError(ResampleError, AttributeError):
    """A method or attribute that requires a fit was used before one."""


class InputChangedError(ResampleError):
    """The input's rows differ from those that were fitted."""

    @classmethod
    def from_engine_error(cls, error: BaseException) -> "InputChangedError | None":
        """Return the error that a Spark query raised by this name inside `error`, if there is one."""
        match = re.search(rf"{cls.__name__}: (.+?)(?: SQLSTATE.*)?$", str(error), re.MULTILINE)
        return cls(match[1]) if match else None


class OutputError(ResampleError):
    """The output cannot be written, replaced or rolled back safely."""


class ResourceLimitError(ResampleError):
    """The work exceeds a documented limit, the available memory or the free disk space."""


class MissingDependencyError(ResampleError, ImportError):
    """An optional dependency is not installed."""


class EngineError(ResampleError):
    """Spark did not start, or failed while it ran the command."""


class SparkRequiredError(ResampleError):
    """The Arrow engine does not support the request. The message completes "Spark is needed, since …"."""


class ResampleWarning(UserWarning):
    """The run succeeded, but its result probably calls for a change of parameters or input."""


def suggest(name: object, known: Iterable[object]) -> str:
    """Return a sentence with the closest match for `name` in `known`, or else with the choices."""
    names = [str(item) for item in known]
    # Among numbered names such as _c0 to _c20, the range is informative and the closest spelling is not.
    is_numbered = sum(re.sub(r"\d+", "", item) == re.sub(r"\d+", "", str(name)) for item in names) > 1
    return ("" if is_numbered else close_match(name, names)) or f"Choose from {format_choices(names)}."


def close_match(name: object, known: Iterable[str]) -> str:
    """Return a sentence with the closest match for `name` in `known`, or "" if none is similar."""
    names_by_key = {item.casefold().lstrip("-"): item for item in known}
    matches = get_close_matches(str(name).casefold().lstrip("-"), names_by_key, n=1, cutoff=MIN_SIMILARITY)
    return f"Did you mean {names_by_key[matches[0]]!r}?" if matches else ""


def format_choices(names: list[str]) -> str:
    """Quote and join `names`. A list longer than `MAX_LISTED_NAMES` is elided in the middle."""
    quoted = list(map(repr, names))
    if len(quoted) > MAX_LISTED_NAMES:
        quoted[MAX_LISTED_NAMES - 5 : -4] = ["…"]
    return ", ".join(quoted)


def format_names(names: Iterable[str]) -> str:
    """Quote and join all of `names`, so that one error lists every column that has a fault."""
    return ", ".join(map(repr, names))
