"""How good a table of predictions is, with intervals by person."""

from dataclasses import replace

import numpy as np
import pandas as pd

from adscore import metrics
from adscore.answer import Verdict
from adscore.stats.arrays import divide, evenly_spaced
from adscore.stats.auc import auc_estimate, ordered_pairs
from adscore.stats.intervals import FEWEST_PEOPLE, LEAST_DF, Estimate, ratio, units_of
from adscore.stats.many_tests import ALPHA
from adscore.words import signed

AUC_COLUMNS = [f"{name}{end}" for name in metrics.AUCS for end in ("", "_low", "_high")]
GAIN_FORMATS = dict.fromkeys(("gain", "low", "high"), "change")
CURVE_POINTS = 200


def auc_estimates(table: pd.DataFrame) -> dict[str, Estimate]:
    """The pooled AUC and the mean AUC within a person, each with a by-person jackknife.

    A person's AUC compares only scores of the same `fold`. Holding out someone's clicks lowers that fold's scores
    for them, so pairs across folds would count against every model that learns how keen they are.
    Where too few people have an outcome to judge by, the intervals are as wide as they can be.
    """
    person = pd.factorize(table["person"], sort=True)[0]
    clicked, score = table["clicked"].to_numpy(float), table["score"].to_numpy(float)
    won, pairs = ordered_pairs(person_folds(table, person), clicked, score)
    each = divide(np.bincount(person, won), np.bincount(person, pairs))
    within = ratio(np.nan_to_num(each), np.isfinite(each).astype(float))
    aucs = {"auc": auc_estimate(clicked, score, units_of(person))[0], "auc_within": within}
    if min(len(np.unique(person[clicked == outcome])) for outcome in (0, 1)) < FEWEST_PEOPLE:
        return {name: replace(auc, df=np.asarray(LEAST_DF)) for name, auc in aucs.items()}
    return aucs


def person_folds(table: pd.DataFrame, person: np.ndarray) -> np.ndarray:
    """A number for each response's `person` and fold. Responses that share one were scored alike."""
    fold = np.asarray(table.get("fold", 0), int)
    return person * (fold.max() + 1) + fold


def leading_auc(table: pd.DataFrame) -> str:
    """The AUC that models are judged by, which does not depend on the scores.

    That is the one within a person, as the pooled one also rewards knowing who clicks a lot, which cannot help to
    choose an ad. Only where too few people have both outcomes is it the pooled one.
    """
    person = pd.factorize(table["person"])[0]
    cell, clicked = person_folds(table, person), table["clicked"].to_numpy(float)
    has_both = np.bincount(cell, clicked) * np.bincount(cell, 1 - clicked) > 0
    return "auc_within" if np.count_nonzero(np.bincount(person, has_both[cell])) >= FEWEST_PEOPLE else "auc"


def auc_words(name: str, value: float) -> str:
    """One of the two AUCs, for a sentence."""
    return f"a pooled AUC of {value:.3f}" if name == "auc" else f"an AUC of {value:.3f} within a person"


def auc_columns(aucs: dict[str, Estimate]) -> dict[str, float]:
    """Both AUCs with their intervals, under the names in AUC_COLUMNS."""
    values = [float(value) for auc in aucs.values() for value in (auc.value, *auc.interval(limits=(0, 1)))]
    return dict(zip(AUC_COLUMNS, values, strict=True))


def gain(after: Estimate, before: Estimate) -> dict[str, float]:
    """A paired change in AUC: `gain`, its 95% by-person interval `low` to `high`, and `p`."""
    change = after.change_from(before)
    low, high = change.interval(limits=(-1, 1))
    p = 1.0 if change.value == 0 else float(change.p_value())
    return {"gain": float(change.value), "low": float(low), "high": float(high), "p": p}


def gain_words(row: dict[str, float] | pd.Series) -> str:
    """A gain and its interval, for a sentence."""
    return f"{signed(row['gain'])}, 95% interval by person {signed(row['low'])} to {signed(row['high'])}"


def verdict_of(gain: float, p: float) -> Verdict:
    """`yes` for a gain that is beyond chance, `no` for such a loss, and otherwise `unclear`."""
    return ("yes" if gain > 0 else "no") if p < ALPHA else "unclear"


def curves(table: pd.DataFrame) -> pd.DataFrame:
    """The `roc` and precision–recall (`pr`) curves as `curve`, `x`, `y`, thinned for drawing."""
    parts = []
    for name, draw in (("roc", metrics.roc_curve), ("pr", metrics.precision_recall_curve)):
        x, y, _ = draw(table["clicked"], table["score"])
        kept = evenly_spaced(len(x), CURVE_POINTS)
        parts.append(pd.DataFrame({"curve": name, "x": x[kept], "y": y[kept]}))
    return pd.concat(parts, ignore_index=True)
