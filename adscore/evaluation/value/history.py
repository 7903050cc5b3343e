"""How soon a person's own responses replace the questionnaire."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from adscore.answer import Answer, ResultTable
from adscore.evaluation.value.arms import Arms
from adscore.models.scoring import GAIN_FORMATS
from adscore.presentation.tables import Readable, readable
from adscore.words import count, signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class History(ResultTable):
    """What the traits add as a person's history grows. Every row is measured on the same responses.

    By the number of `responses` revealed: the clicks in a person's top k `without_b5` and `with_b5`, their
    `gain` from `low` to `high`, and the same for the log loss, in columns that start with `log_loss`.

    Args:
        table: The rows.
        answer: How many responses the traits are worth.
    """

    def figure(self) -> "Figure":
        """The extra clicks at each length of history."""
        from adscore.presentation.models import gain_by_history

        return gain_by_history(self)

    def readable(self) -> Readable:
        """The clicks and the log loss at each length of history."""
        columns = [
            "responses",
            "without_b5",
            "with_b5",
            "gain",
            "low",
            "high",
            "log_loss_without_b5",
            "log_loss_with_b5",
        ]
        return readable(self, columns, GAIN_FORMATS | {"responses": "count"})


def by_history(arms_by_history: Mapping[int, Arms], helps: bool) -> History:
    """Measure the arms at each length of history. `helps` says whether the traits were shown to help at all."""
    rows = []
    for revealed, arms in arms_by_history.items():
        losses = {f"log_loss_{name}": value for name, value in arms.log_loss().items()}
        rows.append({"responses": revealed, **arms.clicks(), **losses})
    table = pd.DataFrame(rows)
    return History(table, _answer(table, arms.k, helps))


def _answer(table: pd.DataFrame, k: int, helps: bool) -> Answer:
    first, last = table.iloc[0], table.iloc[-1]
    if len(table) == 1:
        return Answer(
            "unclear", "Most people have one response, so there is no history to set the Big Five against."
        )
    longest, detail = count(int(last["responses"]), "response"), ""
    if np.isfinite(last["gain"]):
        detail = (
            f"In a person's top {k}, it adds {signed(first['gain'])} clicks with no history, and "
            f"{signed(last['gain'])} after {longest} (95% interval {signed(last['low'])} to {signed(last['high'])})."
        )
    if not helps or not first["log_loss_gain"] > 0:
        return Answer("unclear", "The Big Five is not shown to be worth even one response.", detail)
    worth = (
        f"{_worth(table, -table['log_loss_without_b5'], -first['log_loss_with_b5'])} for predicting clicks"
    )
    if first["low"] > 0:
        worth += (
            f", and {_worth(table, table['without_b5'], first['with_b5'])} for choosing a person's top {k}"
        )
    notes = (
        "That is how many responses the model without traits needs to match the traits with no history.",
    )
    return Answer("yes", f"The Big Five is worth {worth}.", detail, notes)


def _worth(table: pd.DataFrame, without_traits: pd.Series, traits_alone: float) -> str:
    """In words, the length of history at which a measure without traits rises to its value with traits alone."""
    rising = without_traits.cummax().to_numpy()
    if traits_alone > rising[-1]:
        return f"more than {count(int(table['responses'].max()), 'response')}"
    equal = round(np.interp(traits_alone, rising, table["responses"]))
    return f"about as much as {count(equal, 'response')}" if equal else "less than one response"
