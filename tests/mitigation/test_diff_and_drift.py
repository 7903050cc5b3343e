import json

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.cli import main
from benchmarks import changes
from benchmarks.changes import COLUMNS, blurred, drifting
from benchmarks.logs import calibrated_log


@pytest.fixture(scope="module")
def models():
    """An old model, and a new one that is better overall and worse for g0."""
    log = calibrated_log(1200, 0.3)[COLUMNS].drop(columns="groups_3")
    return blurred(log, 0.6, [1]), blurred(log, np.where(log["groups_6"] == "g0", 1.5, 0), [2])


def top(table, k):
    return table.groupby("person")["score"].rank(ascending=False) <= k


def test_a_model_that_is_better_overall_is_found_to_leave_a_group_worse_off(models):
    old, new = models
    found = adscore.diff(old, new, value_per_click=0.5)
    assert found.paired and found.answer.question.k == 10 and found.answer.verdict == "yes"
    assert found.worse_off[["attribute", "group"]].to_numpy().tolist() == [["groups_6", "g0"]]
    assert found.answer.headline == "The new model is better, but people whose groups_6 is g0 are worse off."
    before, after = (old["clicked"][top(table, 10)] for table in models)
    everyone, in_group = found.table.iloc[0], old["groups_6"] == "g0"
    assert (
        everyone["clicks_change"]
        == pytest.approx(1000 * (after.mean() - before.mean()))
        == 2 * everyone["money"]
    )
    assert found.worse_off["clicks_share"][0] == pytest.approx(
        after[in_group].sum() / before[in_group].sum() - 1
    )
    assert list(found.plot().data[0]["x"]) == found.worse_off["clicks_share"].tolist()
    assert adscore.diff(new, old).answer.headline.startswith("The new model is worse")


def test_at_a_threshold_a_group_that_is_shown_less_is_worse_off(models):
    old = models[0]
    new = old.assign(score=old["score"] / np.where(old["gender"] == "M", 2, 1))
    found = adscore.diff(old, new, "gender", threshold=0.5)
    shown = old["score"] >= 0.5
    now = new["score"].rank(ascending=False) <= shown.sum()
    won = (old["clicked"] * now).groupby(old["gender"]).sum() / (old["clicked"] * shown).groupby(
        old["gender"]
    ).sum()
    assert found.table["clicks_share"][1:].tolist() == pytest.approx((won - 1).tolist())
    assert found.worse_off["group"].tolist() == ["M"]


@pytest.mark.parametrize("shown", [{"k": 5}, {"threshold": 0.4}])
def test_no_increasing_transformation_changes_a_diff(models, shown):
    old, new = (table.assign(score=table["score"].round(2)) for table in models)
    expected = adscore.diff(old, new, **shown)
    for scale in (lambda p: p + 0.3, lambda p: np.exp(9 * p)):
        found = adscore.diff(old, new.assign(score=scale(new["score"])), **shown)
        pd.testing.assert_frame_equal(found.table, expected.table)
        same = adscore.diff(old, old.assign(score=scale(old["score"])), **shown)
        assert (
            same.answer.verdict == "no" and (same.table["clicks_change"] == 0).all() and same.worse_off.empty
        )


def test_two_arms_are_unpaired_and_tied_scores_gain_nothing_from_the_order_of_rows(models):
    old, arm = models[0], calibrated_log(900, 0.3, seed=5)[COLUMNS]
    found = adscore.diff(old, arm)
    assert not found.paired and "unpaired" in found.answer.notes[2]
    rates = [table["clicked"][top(table, 10)].groupby(table["person"]).mean() * 1000 for table in (old, arm)]
    error = np.sqrt(sum(rate.var() / len(rate) for rate in rates))
    everyone = found.table.iloc[0]
    assert everyone["clicks_change_high"] - everyone["clicks_change"] == pytest.approx(1.96 * error, rel=0.01)
    blind = adscore.diff(old, old.assign(score=0.5).sort_values("clicked", ascending=False))
    after = blind.table["clicks_before"][0] + blind.table["clicks_change"][0]
    assert after == pytest.approx(1000 * old["clicked"].mean(), abs=15)


def test_diff_says_when_it_cannot_tell_and_refuses_bad_input(models):
    old, new = models
    assert "show every ad" in adscore.diff(old, new, k=40).answer.headline
    assert "too few people" in adscore.diff(old[:120], new[:120]).answer.headline
    assert adscore.diff(*(table.drop(columns="person") for table in models)).answer.question.threshold == 0.5
    for tables, options, message in [
        (models, {"k": 3, "threshold": 0.5}, "not both"),
        (models, {"by": "shoe size"}, "shoe size"),
        (models, {"group": "F"}, "needs `by`"),
        ((old, new.drop(columns="clicked")), {}, "no labels"),
    ]:
        with pytest.raises(adscore.InputError, match=message):
            adscore.diff(*tables, **options)


def test_drift_gives_each_periods_audit_and_finds_the_change():
    log = drifting(1500, 0.4, 0, 0.9)
    found = adscore.drift(log, "gender", every="month", reference="F")
    for month, rows in log.groupby(log["time"].dt.strftime("%Y-%m")):
        audited = adscore.audit(rows, reference="F", metrics=["selection_rate", "tpr", "fpr"]).query(
            "group == 'M'"
        )
        both = found.table[found.table["period"] == month].merge(audited, on=["metric", "group"])
        assert len(both) == 3
        for column in ("value", "gap", "gap_low"):
            np.testing.assert_allclose(
                both[f"{column}_x"], both[f"{column}_y"], atol=1e-3 * (column == "gap_low")
            )
    assert found.answer.verdict == "yes" and "men and women has changed" in found.answer.headline
    quoted = found.table[(found.table["metric"] == found.finding.metrics[0]) & (found.table["group"] == "M")]
    np.testing.assert_allclose(found.plot().data[0]["y"], 100 * quoted["gap"])
    assert adscore.drift(log, question=found.answer.question).headline == found.headline


def test_a_wide_gap_that_is_steady_has_not_drifted():
    log = drifting(4000, 0.4, 0, 0.0)
    steady = log.assign(score=log["score"] ** np.where(log["gender"] == "M", 1.2, 1))
    assert adscore.audit(steady).answer.verdict == "yes"
    assert adscore.drift(steady).answer.verdict == "no"


def test_a_change_in_rare_rates_is_caught_by_the_ratio():
    log = drifting(3000, 0.01, 0, 1.2)
    assert adscore.drift(log).answer.verdict == "yes"
    assert adscore.drift(log, metrics="selection_rate", ratio=0).answer.verdict == "no"


def test_drift_says_when_it_cannot_tell_and_refuses_bad_input():
    log = drifting(60, 0.4, 0, 0.0)
    once = adscore.drift(log.assign(time=log["time"][0]))
    assert once.answer.verdict == "unclear" and "two periods" in once.answer.detail and once.plot().data
    assert adscore.drift(log, threshold=2.0).answer.verdict == "unclear"
    for table, options, message in [
        (log.drop(columns="time"), {}, "needs the time"),
        (log, {"every": "year"}, "day, week or month"),
        (log, {"metrics": "auc"}, "cannot be given here"),
    ]:
        with pytest.raises(adscore.InputError, match=message):
            adscore.drift(table, **options)


def test_the_commands_give_what_python_does(models, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    old, new = (table[:8000] for table in models)
    old.to_csv("old.csv", index=False)
    new.to_csv("new.csv", index=False)
    old.rename(columns={"score": "score_a"}).assign(score_b=new["score"]).to_csv("both.csv", index=False)
    drifting(200, 0.4, 0, 1.5).to_csv("dated.csv", index=False)
    expected = adscore.diff(old, new, k=5).answer
    for words, answer in [
        ("diff old.csv new.csv --k 5", expected),
        ("diff both.csv --models score_a score_b --k 5", expected),
        ("drift dated.csv --every month", adscore.drift("dated.csv").answer),
    ]:
        assert main([*words.split(), "--answer"]) == 0
        given = json.loads(capsys.readouterr().out)["answer"]
        assert (given["verdict"], given["detail"]) == (answer.verdict, answer.detail)
    assert main(["diff", "old.csv"]) == 2


@pytest.mark.slow
def test_error_rates():
    """Each bound is on 100 answers or more. An error rate of 15% would pass it at most one time in ten."""
    rates = pd.concat([changes.error_rates(120, click_rate, 25) for click_rate in (0.4, 0.01)])
    claims, is_diff = rates["false claim"], rates.index.str.startswith("Diff")
    assert claims[is_diff].mean() <= 0.1 and claims[~is_diff].mean() <= 0.1
    assert rates["false no"].mean() <= 0.075 and rates["covered"].mean() >= 0.9


def test_two_arms_are_cut_at_the_same_thirds():
    def arm(incomes):
        person = np.repeat(np.arange(len(incomes)), 2)
        columns = {"person": person, "income": incomes[person], "clicked": [1, 0] * len(incomes)}
        return pd.DataFrame(columns | {"score": [0.6, 0.4] * len(incomes)})

    table = adscore.diff(arm(np.arange(90) + 0.5), arm(np.arange(20, 140) + 0.5), "income", k=1).table
    assert table.set_index("group")["people"][["low", "middle", "high"]].tolist() == [10, 30, 30]
