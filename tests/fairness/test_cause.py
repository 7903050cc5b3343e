"""Causes and findings, on logs in which the truth is planted."""

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.fairness.cause import Reasons
from adscore.fairness.findings import findings
from adscore.fairness.thresholds import score_quantiles
from benchmarks.logs import calibrated_log


@pytest.mark.parametrize("click_rate", [0.4, 0.01])
@pytest.mark.parametrize(
    ("planted", "cause"), [({"underrated": 0.7}, "model"), ({"less_keen": 0.7}, "clicks")]
)
def test_the_cause_is_the_planted_one(click_rate, planted, cause):
    log = calibrated_log(3000, click_rate, **planted)
    answer = adscore.audit(log).answer
    assert (answer.verdict, answer.cause) == ("yes", cause)
    assert answer.headline.startswith("Men are served worse")
    assert ("The model underrates men" in answer.detail) == (cause == "model")
    assert adscore.explain(log).answer.cause == adscore.scan(log, "gender").answer.cause == cause


def test_the_underrating_is_a_regression_with_an_intercept_for_each_bin():
    table = calibrated_log(150, 0.4, underrated=0.5)
    log = adscore.open_log(table)
    bins = np.searchsorted(score_quantiles(log), table["score"], side="right")
    design = np.column_stack([table["gender"] == "M", pd.get_dummies(bins)]).astype(float)
    slopes = np.linalg.lstsq(design, table["clicked"], rcond=None)[0]
    by_person = pd.DataFrame(design * (table["clicked"] - design @ slopes).to_numpy()[:, None])
    sums = (
        by_person.groupby(table["person"].to_numpy()).sum().to_numpy() @ np.linalg.inv(design.T @ design)[0]
    )
    found = Reasons(log, ["gender"], {}).between("M", "F", 1).underrating()
    assert found.value == pytest.approx(slopes[0])
    assert found.variance == pytest.approx(sums @ sums, rel=0.05)


def test_the_chart_shows_the_underrated_group_above_the_other():
    curves = {
        trace.name: trace for trace in adscore.explain(calibrated_log(3000, 0.4, underrated=0.7)).plot().data
    }
    assert (
        np.interp([0.2, 0.4], curves["men"].x, curves["men"].y)
        > np.interp([0.2, 0.4], curves["women"].x, curves["women"].y) + 0.05
    ).all()


def test_a_fair_log_has_no_gap_to_explain():
    assert (
        adscore.explain(calibrated_log(3000, 0.4)).answer.headline == "No gap is shown that needs explaining."
    )


@pytest.fixture(scope="module")
def two_facts():
    """M clicks less in c1, which the model knows. It underrates F in c3, by less."""
    log = calibrated_log(3000, 0.4, less_keen=1.5)
    fair = calibrated_log(3000, 0.4)
    log = log.where(log["category"] == "c1", fair, axis=0)
    odds = (
        log["score"]
        / (1 - log["score"])
        * np.where((log["category"] == "c3") & (log["gender"] == "F"), 0.55, 1)
    )
    return log.assign(score=odds / (1 + odds))


def test_findings_are_one_for_each_fact_with_errors_of_the_model_first(two_facts):
    result = adscore.scan(two_facts, ["gender", "groups_3"])
    sliced = result.findings[result.findings["within"] == "category"]
    assert sliced[["slice", "harmed", "cause"]].to_numpy().tolist() == [
        ["c3", "F", "model"],
        ["c1", "M", "clicks"],
    ]
    assert result.findings["cause"].iloc[0] == result.answer.cause == "model"
    assert len(result.findings) <= 3 < 20 < result["flagged"].sum() == len(findings(result, echoes=True))
    assert sliced["sentence"].iloc[0].startswith("In c3, women are shown")
    assert sliced["sentence"].iloc[0].endswith("The model underrates them.")


def test_a_findings_question_gives_its_figure(two_facts):
    log = two_facts.assign(format=np.where(two_facts["category"].isin(["c1", "c2"]), "video", "text"))
    for finding in (
        findings(adscore.scan(log, ["gender", "groups_3"], threshold=0.45), echoes=True).head(12).itertuples()
    ):
        row = adscore.audit(log, question=adscore.Question.from_url(finding.question.to_url())).iloc[0]
        assert (row.group, row.value, row.gap, row.gap_low) == pytest.approx(
            (finding.group, finding.value, finding.gap, finding.gap_low)
        )


def test_a_group_that_is_served_better_is_not_named_as_harmed():
    log = calibrated_log(600, 0.4)
    log["score"] = np.where(log["groups_12"] == "g5", log["score"] ** 0.4, log["score"])
    (finding,) = adscore.scan(log, "groups_12", within=[]).findings.itertuples()
    assert (finding.group, finding.harmed) == ("g5", "everyone else")
    assert finding.sentence.startswith("People whose groups_12 is not g5 are shown")


def test_at_rare_clicks_the_group_that_is_shown_less_is_harmed():
    result = adscore.scan(calibrated_log(300, 0.01, underrated=1.5), "gender", within=[])
    assert set(result.loc[result["flagged"], "metric"]) == {"fpr"}
    assert result.answer.detail.startswith("Men are shown fewer ads")
