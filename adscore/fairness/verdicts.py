"""What an interval says about a gap, against the band of gaps that are acceptable."""

from numbers import Real

import numpy as np
import pandas as pd

from adscore.errors import InputError
from adscore.stats.arrays import divide
from adscore.stats.intervals import FEWEST_PEOPLE, tail
from adscore.stats.many_tests import ALPHA, holm

BAND = 0.1
FOUR_FIFTHS = 0.8
OUTSIDE, INCONCLUSIVE, WITHIN = "outside band", "inconclusive", "within band"
BELOW, ABOVE = "below four-fifths", "above four-fifths"
TOO_FEW, UNDEFINED = "too few people", "undefined"
WORST_FIRST = (OUTSIDE, INCONCLUSIVE, WITHIN, TOO_FEW, UNDEFINED)


def check_band(band: object) -> None:
    """Refuse a band that is no share."""
    if not isinstance(band, Real) or not 0 <= float(band) < 1:
        raise InputError(f"The band is {band}; it must be a share from 0 to below 1, such as 0.1.")


def verdicts(low: np.ndarray, high: np.ndarray, people: np.ndarray, band: float) -> np.ndarray:
    """The verdict on each gap. `people` is the size of the smaller of its two groups.

    >>> verdicts(np.array([0.12, -0.05, 0.05]), np.array([0.3, 0.05, 0.2]), np.array([40, 40, 40]), 0.1).tolist()
    ['outside band', 'within band', 'inconclusive']
    """
    check_band(band)
    tests = [
        np.isnan(low),
        people < FEWEST_PEOPLE,
        (low > band) | (high < -band),
        (low >= -band) & (high <= band),
    ]
    return np.select(tests, [UNDEFINED, TOO_FEW, OUTSIDE, WITHIN], INCONCLUSIVE)


def is_reference(table: pd.DataFrame) -> np.ndarray:
    """Which rows of an audit are the reference group's own."""
    return table["group"].to_numpy() == table["reference"].to_numpy()


def compared(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of an audit that compare two groups: all but the reference group's own."""
    return table[~is_reference(table)]


def shown_outside(table: pd.DataFrame, band: float = BAND, alpha: float = ALPHA) -> pd.DataFrame:
    """The gaps of an audit that are outside the band, allowing for how many were tested (Holm)."""
    tested = compared(table)
    tested = tested[~tested["verdict"].isin([TOO_FEW, UNDEFINED])]
    p = tail(divide(tested["gap"].abs() - band, tested["gap_se"]), tested["df"].to_numpy())
    adjusted = holm(p)
    return tested.assign(p_adjusted=adjusted)[adjusted <= alpha].sort_values("p_adjusted")
