"""The charts draw the values of their tables."""

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.fairness import Auditor, Thresholds, calibration_curves, uneven_content, what_it_would_take
from adscore.presentation import delivery as delivery_charts
from adscore.presentation.sentences import most_exposed


@pytest.fixture(scope="module")
def log(make_log):
    return make_log(200, 30, men_scores=1)


def dots(figure):
    """Each dot's label, with its value and the ends of its interval."""
    labels = figure.layout.yaxis.ticktext
    return {
        labels[row]: (x, x - below, x + above)
        for trace in figure.data
        if trace.type == "scatter" and trace.mode == "markers"
        for row, x, below, above in zip(
            trace.y, trace.x, trace.error_x.arrayminus, trace.error_x.array, strict=True
        )
    }


def test_the_audit_draws_each_gap_on_its_tolerance(log):
    result = adscore.audit(log, metrics=["tpr", "fpr"])
    figure, men = result.plot(), result[result["group"] == "M"]
    for label, row in zip(["TPR", "FPR"], men.itertuples(), strict=True):
        assert dots(figure)[label] == pytest.approx((100 * row.gap, 100 * row.gap_low, 100 * row.gap_high))
    highest = result.groupby("metric", sort=False)["value"].max()
    assert figure.data[0].base == pytest.approx((-100 * np.minimum(0.1, 0.2 * highest)).tolist())


def test_the_curve_passes_through_the_audits_gap(log):
    opened = adscore.open_log(log)
    auditor = Auditor(opened, adscore.Question(), slider=Thresholds(opened))
    result = auditor.at()
    curve = next(t for t in result.figure(curve=auditor.curve("M", "F")).data if t.name == "TPR gap")
    assert curve.y[list(curve.x).index(0.5)] == pytest.approx(
        100 * result.query("metric == 'tpr'")["gap"].iloc[1]
    )


def test_the_scan_draws_its_findings_and_its_map(log):
    result = adscore.scan(log, "gender", "tpr")
    first = result.findings.iloc[0]
    assert dots(result.plot())["women"] == pytest.approx(tuple(100 * first[["gap", "gap_low", "gap_high"]]))
    assert "wanted ads shown" in result.plot().layout.xaxis.title.text
    figure = result.heat_map("tpr")
    row, column = figure.layout.yaxis.ticktext.index("gender: M"), figure.layout.xaxis.ticktext.index("c3")
    assert figure.data[0].z[row][column] == pytest.approx(
        100 * result.query("group == 'M' and slice == 'c3'")["gap"].item()
    )


def test_delivery_draws_its_impact_ratios_reach_and_exposure(log):
    result = adscore.delivery(log, k=3, ratio=0.7)
    worst, figure = result.shortfalls.iloc[0], result.plot()
    assert worst.group == "M"
    assert dots(figure)[f"{worst.category} · men"] == pytest.approx(
        tuple(worst[["impact_ratio", "impact_ratio_low", "impact_ratio_high"]])
    )
    assert figure.layout.shapes[0].x0 == 0.7
    assert np.ravel(delivery_charts.reach(result.audience).data[0].z, "F") == pytest.approx(
        result.audience["reach"].tolist()
    )
    exposure = result.exposure.query("level == 'category'").set_index("name", drop=False)
    figure = delivery_charts.exposure(exposure)
    for trace, column in zip(figure.data, ("exposure_share", "click_share"), strict=True):
        assert trace.x == pytest.approx(exposure.loc[list(figure.layout.yaxis.ticktext), column].tolist())


def test_the_merchants_sentence_names_the_category_that_is_furthest_above_its_clicks():
    rows = {"category": ["Toys", "Books"] * 20, "score": [0.9, 0.1] * 20, "clicked": [1, 1, 0, 1] * 10}
    log = pd.DataFrame(rows | {"person": np.repeat(range(20), 2), "gender": ["F"] * 20 + ["M"] * 20})
    headline, detail = most_exposed(adscore.delivery(log, k=1).exposure, 1)
    assert headline == "In each person's top 1, Toys gets 100% of the exposure for 33% of the clicks."
    assert "Books gets 0% of the exposure for 67% of the clicks" in detail


def test_the_other_results_draw_their_tables(log, make_log):
    curves = calibration_curves(log)
    men = next(trace for trace in curves.plot().data if trace.name == "men")
    assert list(men.y) == pytest.approx(curves.query("group == 'M'")["observed"].tolist())
    uneven = uneven_content(log, k=3)
    assert uneven.plot().data[0].x == pytest.approx(uneven["delivery_share"].head(20).tolist())
    needs = what_it_would_take(adscore.audit(make_log(), metrics="tpr"))
    assert [trace.x[0] for trace in needs.plot().data] == [60, needs["people_needed"].item()]
