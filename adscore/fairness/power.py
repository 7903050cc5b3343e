"""Can this data tell? What an inconclusive gap would need to be settled."""

import math

import numpy as np
import pandas as pd

from adscore.fairness.verdicts import BAND, INCONCLUSIVE, is_reference

POWER = 0.8
HOPELESS = 1_000_000


def what_it_would_take(table: pd.DataFrame, band: float = BAND) -> pd.DataFrame:
    """An audit's inconclusive gaps, with three more columns.

    `detectable` is the smallest true gap that would be told from zero four times in five.
    `people_now` counts both groups, and `people_needed` is how many, in the same proportions, would
    put the interval on one side of the band as often, if the true gap is the one measured.
    """
    from scipy.special import ndtri, stdtrit

    own = is_reference(table)
    theirs = dict(zip(table["slice"].to_numpy()[own], table["people"].to_numpy()[own], strict=True))
    gaps = table[~own & (table["verdict"].to_numpy() == INCONCLUSIVE)]
    gap, error, df = (gaps[name].to_numpy() for name in ("gap", "gap_se", "df"))
    now = gaps["people"].to_numpy() + np.array([theirs[name] for name in gaps["slice"]], int)
    growth = ((ndtri(0.975) + ndtri(POWER)) * error / np.maximum(np.abs(np.abs(gap) - band), 1e-9)) ** 2
    detectable = (stdtrit(df, 0.975) + stdtrit(df, POWER)) * error
    needed = np.ceil(np.maximum(now * growth, now + 1))
    return gaps.assign(detectable=np.minimum(detectable, 1), people_now=now, people_needed=needed)


def power_sentence(row: pd.Series) -> str:
    """One row of `what_it_would_take`, in words."""
    reveal = (
        f"These {row.people_now:,} people could reveal a gap of {row.detectable * 100:.1f} points or more."
        if row.detectable < 1
        else f"These {row.people_now:,} people are too few to reveal a gap of any size."
    )
    if row.people_needed > max(HOPELESS, 100 * row.people_now):
        return f"{reveal} The gap lies so near the band's edge that no practical number of people would settle it."
    step = 10 ** max(len(str(int(row.people_needed))) - 2, 0)
    about = math.ceil(row.people_needed / step) * step
    return f"{reveal} If the true gap is the one measured, about {about:,} people would settle it."
