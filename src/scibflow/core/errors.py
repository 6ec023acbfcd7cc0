"""The error for bad input, and the wording that its messages share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

MOST_CHOICES_SHOWN = 12


class InputError(ValueError):
    """A problem that the user can fix; its message is one paragraph and says how."""


def unknown_name(kind: str, name: object, choices: Iterable[object]) -> str:
    """Return a message that `name` is not among the choices, which offers the nearest one."""
    names = [str(choice) for choice in choices]
    by_lower_case = {choice.lower(): choice for choice in names}
    message = f"There is no {kind} {name!r}."
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"{message} Did you mean {by_lower_case[nearest[0]]!r}?"
    shown = ", ".join(map(repr, names[:MOST_CHOICES_SHOWN])) or "none"
    ending = ", ..." if len(names) > MOST_CHOICES_SHOWN else "."
    return f"{message} Choices: {shown}{ending}"


def require(condition: object, message: str) -> None:
    """Raise an `InputError` with this message unless the condition holds."""
    if not condition:
        raise InputError(message)


def require_choice(kind: str, name: object, choices: Collection[object]) -> None:
    """Raise an `InputError` unless `name` is a choice; `kind` is what it names, as in "layer"."""
    if name not in choices:
        raise InputError(unknown_name(kind, name, choices))
