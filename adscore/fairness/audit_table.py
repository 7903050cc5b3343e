"""The audit's result: its table, its chart, and how the table is put together."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from adscore.answer import ResultTable
from adscore.errors import InputError
from adscore.fairness.counts import GroupedTally
from adscore.fairness.metrics import Metric
from adscore.fairness.rates import Columns, GroupValues, Measured
from adscore.fairness.verdicts import TOO_FEW, UNDEFINED, WITHIN, Gap, Tolerance, labels_between
from adscore.presentation.sentences import with_nouns
from adscore.presentation.tables import Readable, readable
from adscore.question import Question
from adscore.stats.intervals import Z_95, Estimate

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

OVERALL = "overall"


class Audit(ResultTable):
    """A DataFrame with a row for each slice, group and metric, and an `answer`.

    Attributes:
        answer: Its verdict says whether some pair of groups differs by more than the tolerance, and its cause why.
        overall: The same columns for everyone together, with a row for each slice and metric.
        finding: The question about the one gap that the answer quotes. None where nothing could be compared.
    """

    _metadata: ClassVar[list[str]] = [
        "answer",
        "overall",
        "finding",
        "_titles",
        "_is_share",
        "_pair",
        "_tests",
    ]
    overall: pd.DataFrame
    finding: Question | None
    _titles: dict[str, tuple[str, str]]
    """Each metric's usual and plain name."""
    _is_share: bool
    _pair: pd.DataFrame | None
    """The quoted gap as a row of the table, if neither of its groups is the reference."""
    _tests: int
    """How many one-sided comparisons the verdict allows for."""

    @property
    def by_rows(self) -> str:
        """A sentence on why tools that count rows report more gaps than we do."""
        gaps = self[self["group"] != self["reference"]]
        by_row, by_person = (
            (gaps[f"{kind}_low"] * gaps[f"{kind}_high"] > 0).sum() for kind in ("row", "gap")
        )
        return (
            f"Counted by rows, {by_row} of these {len(gaps)} gaps look real; counted by people, {by_person}. One "
            "person's rows resemble each other, so treating each as new evidence makes chance look like bias."
        )

    def with_overall(self) -> pd.DataFrame:
        """The groups' rows, and then everyone's as the group `overall`."""
        return pd.concat([self, self.overall], ignore_index=True)

    def without_groups_under(self, people: int) -> "Audit":
        """The same audit without the rows of small groups, whose figures could be traced to their people.

        Args:
            people: The fewest people that a group must have in a slice.
        """
        large = self[self["people"] >= people]
        kept = large[large["slice"].isin(large.loc[large["group"] == large["reference"], "slice"])]
        if kept.empty:
            raise InputError(f"No two groups have {people} people or more.")
        smaller = Audit(kept.reset_index(drop=True), self.answer)
        for name in self._metadata:
            setattr(smaller, name, getattr(self, name))
        smaller.overall = self.overall[self.overall["slice"].isin(kept["slice"])]
        return smaller

    def figure(
        self, plain: bool = False, by_row: bool = False, curve: pd.DataFrame | None = None
    ) -> "Figure":
        """Each gap against its tolerance.

        Args:
            plain: Whether to give the metrics their everyday names.
            by_row: Whether to add the intervals that treat rows as independent.
            curve: From `Auditor.curve`, to add one pair's gaps at every threshold.
        """
        from adscore.presentation.fairness import gaps

        rows = self if self._pair is None else pd.concat([self._pair, self], ignore_index=True)
        by = self.answer.question.by
        curve = None if curve is None else with_nouns(curve, by)
        return gaps(with_nouns(self._named(rows, plain), by), self._is_share, by_row, curve)

    def readable(self, plain: bool = False, by_row: bool = False) -> Readable:
        """The groups' rows, then everyone's.

        Args:
            plain: Whether to give the metrics their everyday names, and leave out the finer columns.
            by_row: Whether to add the intervals that treat rows as independent.
        """
        rows = self._named(self.with_overall(), plain)
        columns = ["slice"] if self.answer.question.within else []
        columns += ["group", "metric", "people", *(["value"] if plain else ["rows", "value", "low", "high"])]
        columns += ["gap", "gap_low", "gap_high", "verdict", *(["row_low", "row_high"] if by_row else [])]
        formats = dict.fromkeys(["value", "low", "high"], "percent" if self._is_share else "number")
        formats |= {} if self._is_share else dict.fromkeys(["gap", "gap_low", "gap_high"], "change")
        return readable(rows, columns, formats | {"rows": "count"}, blank=np.arange(len(rows)) >= len(self))

    def _named(self, rows: pd.DataFrame, plain: bool) -> pd.DataFrame:
        return rows.assign(metric=[self._titles[name][plain] for name in rows["metric"].tolist()])


def labels_against(
    values: GroupValues, reference: int, tolerance: Tolerance, people: np.ndarray
) -> np.ndarray:
    """The verdict on each group's gap to the reference, whose own is within any tolerance."""
    found = labels_between(
        values, values.only(reference), tolerance, np.minimum(people, people[:, [reference]])
    )
    found[~np.isin(found[:, reference], [UNDEFINED, TOO_FEW]), reference] = WITHIN
    return found


def value_columns(value: Estimate, metric: Metric) -> Columns:
    """A metric's values, with their intervals."""
    low, high = value.interval(limits=metric.limits)
    return {"value": value.value, "low": low, "high": high}


def columns_of(measured: Measured, metric: Metric, reference: int) -> Columns:
    """A metric's values and gaps. The reference group's gap to itself is exactly 0."""
    gap, widest = measured.gap, metric.limits[1] - metric.limits[0]
    gap_low, gap_high = gap.interval(limits=(-widest, widest))
    by_row, others = Z_95 * np.sqrt(measured.row_variance), np.arange(gap.value.shape[-1]) != reference
    of_gap = {"gap_low": gap_low, "gap_high": gap_high, "gap_se": np.sqrt(gap.variance)}
    of_gap |= {"row_low": gap.value - by_row, "row_high": gap.value + by_row}
    exact = {name: np.where(others, values, gap.value) for name, values in of_gap.items()}
    return {**value_columns(measured.value, metric), "gap": gap.value, "df": gap.df, **exact}


_ORDER = (
    *("value", "low", "high", "gap", "gap_low", "gap_high", "verdict"),
    *("gap_se", "df", "row_low", "row_high", "tolerance"),
)


def stacked(measured: dict[str, list[Columns]], grouped: GroupedTally, question: Question) -> pd.DataFrame:
    """Each metric's columns as one table, in order of slice, group and metric."""
    part, group, metric = np.indices((*grouped.people.shape, len(measured))).reshape(3, -1)
    rows, each = grouped.rows[part, group], list(measured.values())
    return pd.DataFrame(
        {
            "group": np.array(grouped.groups, object)[group],
            "slice": np.array(grouped.slices, object)[part],
            "metric": np.array(list(measured), object)[metric],
            "people": grouped.people[part, group],
            "rows": rows.astype(int) if (rows % 1 == 0).all() else rows,
            **{
                name: np.stack(
                    [np.concatenate([block[name] for block in blocks]) for blocks in each], -1
                ).ravel()
                for name in _ORDER
                if name in each[0][0]
            },
            "within": question.within,
            "threshold": question.threshold,
        }
    )


def row_of(gap: Gap, threshold: float) -> pd.DataFrame:
    """One pair's gap as a row of the table, with the higher group as its reference."""
    lower, higher = gap.values
    row = {
        "group": gap.groups[0],
        "reference": gap.groups[1],
        "slice": gap.slice,
        "metric": gap.metric.name,
        "gap": lower - higher,
        "gap_low": -gap.interval[1],
        "gap_high": -gap.interval[0],
        "verdict": gap.label,
        "tolerance": float(gap.tolerance.widest_gap(np.array(lower), np.array(higher))),
        "threshold": threshold,
        "gap_se": 0.0,
    }
    return pd.DataFrame([row])
