"""Calibration curves by group."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import ResultTable
from adscore.data.schema import Schema
from adscore.fairness.asking import ask
from adscore.fairness.audit import Auditor
from adscore.fairness.rates import Rate, with_intervals
from adscore.fairness.rows import rows_of
from adscore.presentation.sentences import with_nouns
from adscore.presentation.tables import Readable, readable
from adscore.question import Question
from adscore.stats.arrays import divide
from adscore.stats.intervals import FEWEST_PEOPLE

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class CalibrationCurves(ResultTable):
    """A DataFrame by `group` and score bin: the mean `predicted` score, and the `observed` click rate.

    Attributes:
        answer: That of the audit of the metric `calibration`.
    """

    def figure(self) -> "Figure":
        """Observed against predicted click rates, with a curve for each group."""
        from adscore.presentation.delivery import calibration

        return calibration(with_nouns(self, self.answer.question.by))

    def readable(self) -> Readable:
        """The points of the curves."""
        shares = dict.fromkeys(["predicted", "observed", "observed_low", "observed_high"], "percent")
        return readable(self, formats=shares | {"rows": "count"})


def calibration_curves(
    predictions: Any,
    by: Any = None,
    bins: int = 8,
    *,
    question: Question | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> CalibrationCurves:
    """Are the scores right as probabilities, for each group?

    Args:
        predictions: Anything that `audit` takes, with scores that are probabilities.
        by: The attribute that makes the groups (default: gender), or several for their intersection.
        bins: How many equally filled bins the scores are cut into. One with under five people is left out.
        question: The groups, filter and tolerance as one value.
        schema: What the columns mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns` or `age_bands`.
    """
    log, question = ask(predictions, question, schema, reading, by=by, metrics="calibration")
    answer = Auditor(log, replace(question, within=None)).at().answer
    rows = rows_of(log, question.by, None, question.only, purpose="Calibration")
    shares = np.arange(1, bins) / bins
    edges = np.quantile(rows.raw_score, shares, weights=rows.weight * rows.counted, method="inverted_cdf")
    rows = replace(rows, slice=np.searchsorted(edges, rows.raw_score), slices=list(map(str, range(bins))))
    trials = rows.sum(1.0)
    table = pd.DataFrame(
        {
            "group": rows.groups * bins,
            "people": rows.people.ravel(),
            "rows": trials.sum(-1).ravel(),
            "predicted": divide(rows.sum(rows.raw_score).sum(-1), trials.sum(-1)).ravel(),
            **with_intervals(observed=Rate(rows.sum(rows.clicked), trials).estimate),
        }
    )
    return CalibrationCurves(table[table["people"] >= FEWEST_PEOPLE].reset_index(drop=True), answer)
