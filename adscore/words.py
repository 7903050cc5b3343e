"""Numbers and lists as messages and sentences write them."""

import math
from collections.abc import Iterable


def count(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun: `1 row`, `1,200 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 30) -> str:
    """Names for a message, cut short where they are many or long.

    >>> listed("abcd", most=2)
    'a, b and 2 more'
    """
    short = [str(name)[:60] for name in names]
    return ", ".join(short[:most]) + (f" and {len(short) - most:,} more" if len(short) > most else "")


def percent(share: float) -> str:
    """A share as a percentage, with decimals where it is small.

    >>> percent(0.4485), percent(0.0123), percent(0.00042), percent(float("nan"))
    ('45%', '1.2%', '0.04%', 'undefined')
    """
    if math.isnan(share):
        return "undefined"
    decimals = 0 if not share or abs(share) >= 0.1 else 1 if abs(share) >= 0.001 else 2
    return f"{share:.{decimals}%}".replace("-", "−")


def signed(value: float, form: str = ".3f") -> str:
    """A change with its sign. The minus is a true one, which a line never breaks after.

    >>> signed(-0.0123), signed(0.05, ".1%"), signed(-0.0001)
    ('−0.012', '+5.0%', '+0.000')
    """
    return f"{value:+z{form}}".replace("-", "−")


def points(gap: float) -> str:
    """A difference of shares in percentage points, with its sign."""
    return "undefined" if math.isnan(gap) else signed(gap * 100, ".1f")


def span(low: float, high: float) -> str:
    """An interval, in percentage points."""
    return f"{points(low)} to {points(high)}"
