"""Can this data tell? What an inconclusive gap would need to be settled."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from adscore.answer import Answer, ResultTable
from adscore.fairness.audit_table import Audit
from adscore.fairness.verdicts import INCONCLUSIVE, OUTSIDE
from adscore.presentation.tables import Readable, readable
from adscore.stats.many_tests import ALPHA

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

POWER = 0.8
HOPELESS = 1_000_000


class Power(ResultTable):
    """An audit's inconclusive gaps, with three more columns.

    `detectable` is the smallest true gap that would be told from zero four times in five. `people_now` counts
    both groups. `people_needed` is how many, in the same proportions, would put the interval on one side of the
    tolerance as often, if the true gap is the one measured.

    Attributes:
        answer: Its verdict is `yes` if the audit's verdict is settled, and otherwise `no`.
    """

    def figure(self) -> "Figure":
        """The people that each gap has, and those that it needs."""
        from adscore.presentation.fairness import people_needed

        return people_needed(self[self["people_needed"] <= HOPELESS])

    def readable(self) -> Readable:
        """Each inconclusive gap. Where over a million people would be needed, there is no limit."""
        rows = self.assign(
            people_needed=self["people_needed"].where(self["people_needed"] <= HOPELESS, np.inf)
        )
        columns = ["group", "metric", "gap", "detectable", "people_now", "people_needed"]
        return readable(rows, ["slice", *columns] if self["within"].notna().any() else columns)


def what_it_would_take(table: pd.DataFrame) -> Power:
    """Can this data tell whether the groups differ by more than the tolerance, and if not, how much more could?

    Args:
        table: What `audit` gives, or some of its rows.
    """
    open_gaps = table[(table["group"] != table["reference"]) & table["verdict"].isin([INCONCLUSIVE, OUTSIDE])]
    own = table[table["group"] == table["reference"]]
    theirs = dict(zip(own["slice"], own["people"], strict=True))
    now = open_gaps["people"] + np.array([theirs.get(name, 0) for name in open_gaps["slice"]], int)
    open_gaps = open_gaps.assign(detectable=_detectable(open_gaps), people_now=now)
    gaps = _with_needs(open_gaps[open_gaps["verdict"] == INCONCLUSIVE], ALPHA / 2)
    audited, tests = (table.answer, table._tests) if isinstance(table, Audit) else (Answer("unclear", ""), 0)
    if audited.verdict != "unclear":
        return Power(
            gaps,
            replace(audited, verdict="yes", headline="Yes, this data can tell.", detail=audited.headline),
        )
    detail = _sentence(_deciding(open_gaps, tests)) if len(open_gaps) else audited.headline
    return Power(gaps, replace(audited, verdict="no", headline="No, this data cannot tell.", detail=detail))


def _detectable(gaps: pd.DataFrame) -> np.ndarray:
    from scipy.special import stdtrit

    df = gaps["df"].to_numpy()
    return np.minimum((stdtrit(df, 1 - ALPHA / 2) + stdtrit(df, POWER)) * gaps["gap_se"].to_numpy(), 1)


def _with_needs(gaps: pd.DataFrame, level: float) -> pd.DataFrame:
    """Add the people who would put each gap on one side of the tolerance, in a one-sided test at a level."""
    from scipy.special import ndtri

    distance = np.maximum((gaps["gap"].abs() - gaps["tolerance"]).abs(), 1e-9)
    growth = ((ndtri(1 - level) + ndtri(POWER)) * gaps["gap_se"] / distance) ** 2
    now = gaps["people_now"]
    return gaps.assign(people_needed=np.ceil(np.maximum(now * growth, now + 1)))


def _deciding(gaps: pd.DataFrame, tests: int) -> pd.Series:
    """Any one gap beyond the tolerance would settle the verdict, if it held over all `tests`. Otherwise all must.

    A gap that rests on so few rows that no size could be revealed says nothing of the true one.
    """
    telling = gaps[gaps["detectable"] < 1] if (gaps["detectable"] < 1).any() else gaps
    beyond = telling[telling["gap"].abs() > telling["tolerance"]]
    if len(beyond):
        return _with_needs(beyond, ALPHA / max(tests, 2)).nsmallest(1, "people_needed").iloc[0]
    return _with_needs(gaps, ALPHA / 2).nlargest(1, "people_needed").iloc[0]


def _sentence(row: pd.Series) -> str:
    reveal = (
        f"These {row.people_now:,} people could reveal a gap of {row.detectable * 100:.1f} points or more."
        if row.detectable < 1
        else f"These {row.people_now:,} people are too few to reveal a gap of any size."
    )
    if row.people_needed > max(HOPELESS, 100 * row.people_now):
        return (
            f"{reveal} The gap lies so near the tolerance that no practical number of people would settle it."
        )
    step = 10 ** max(len(str(int(row.people_needed))) - 2, 0)
    about = math.ceil(row.people_needed / step) * step
    return f"{reveal} If the true gaps are those measured, about {about:,} people would settle it."
