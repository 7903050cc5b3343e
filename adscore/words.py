"""Numbers and lists as messages write them."""

from collections.abc import Iterable


def count(number: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 30) -> str:
    """Names for a message, cut short where they are many or long.

    >>> listed("abcd", most=2)
    'a, b and 2 more'
    """
    short = [str(name)[:60] for name in names]
    return ", ".join(short[:most]) + (f" and {len(short) - most:,} more" if len(short) > most else "")
