"""Checks on options, each of which raises an InputError that names the option."""

from collections.abc import Collection
from numbers import Integral

from adscore.errors import InputError


def check_whole(name: str, value: object, at_least: int) -> None:
    """Refuse an option that is not a whole number, or is too small."""
    if not isinstance(value, Integral) or int(value) < at_least:
        raise InputError(f"`{name}` must be a whole number of {at_least} or more, not {value}.")


def check_choice(what: str, choice: object, choices: Collection[str]) -> None:
    """Refuse a name that is not among the choices."""
    if not isinstance(choice, str) or choice not in choices:
        raise InputError(f"There is no {what} '{choice}'. Choose from: {', '.join(choices)}.")
