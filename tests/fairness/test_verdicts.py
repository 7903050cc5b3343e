"""The one rule, on logs whose rates are known exactly, and the sentences that it gives."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import adscore
from adscore.fairness import what_it_would_take


def exact_log(groups, rows_each=100):
    """Every person of a group has the same counts. `groups` maps a name to (people, click rate, TPR, FPR)."""
    parts = []
    for name, (people, click_rate, tpr, fpr) in groups.items():
        clicks = round(rows_each * click_rate)
        found, unwanted = round(clicks * tpr), round((rows_each - clicks) * fpr)
        sizes = [found, clicks - found, unwanted, rows_each - clicks - unwanted]
        one = pd.DataFrame({"clicked": [1, 1, 0, 0], "score": [0.9, 0.1, 0.9, 0.1], "weight": sizes})
        everyone = pd.concat([one] * people, keys=[f"{name}{n}" for n in range(people)], names=["person"])
        parts.append(everyone.reset_index("person").assign(gender=name))
    return pd.concat(parts, ignore_index=True).query("weight > 0")


@pytest.mark.parametrize("people", [30, 2500])
@pytest.mark.parametrize("women", [0.003, 0])
def test_small_rates_are_judged_by_their_ratio(people, women):
    log = exact_log({"F": (people, 0.01, 0, women), "M": (people, 0.01, 0, 0.018)}, rows_each=1000)
    result = adscore.audit(log, metrics=["selection_rate", "fpr"], threshold=0.5)
    assert result.answer.verdict == "yes"
    assert result.answer.headline == "Women are served worse than men: they are shown fewer ads."
    assert set(result.loc[result["group"] != result["reference"], "verdict"]) == {"outside band"}
    assert adscore.audit(log, metrics="selection_rate", threshold=0.5, ratio=0).answer.verdict == "no"


@pytest.mark.parametrize("middle", ["A", "unknown"])
def test_a_gap_between_two_groups_is_not_hidden_by_the_reference(middle):
    log = exact_log({middle: (400, 0.5, 0.6, 0.2), "B": (200, 0.5, 0.68, 0.2), "C": (200, 0.5, 0.52, 0.2)})
    for reference in (None, middle, "B", "C"):
        result = adscore.audit(log, metrics="tpr", reference=reference)
        assert result.answer.verdict == "yes"
        assert result.answer.detail.startswith(
            "People whose gender is C are shown 52 out of every 100 ads they would click, against 68 for people"
        )
        assert (result.finding.group, result.finding.against) == ("C", "B")
    assert adscore.audit(log)["reference"].iloc[0] == {"A": "A", "unknown": "B"}[middle]
    assert "C minus B" in adscore.audit(log, metrics="tpr", reference=middle).plot().layout.yaxis.ticktext


def test_unknown_is_reported_and_not_judged():
    result = adscore.audit(
        exact_log({"F": (99, 0.5, 0.6, 0.3), "M": (99, 0.5, 0.6, 0.3), "unknown": (99, 0.5, 0.2, 0.1)})
    )
    assert result.answer.verdict == "no"
    assert "outside band" in set(result.loc[result["group"] == "unknown", "verdict"])
    assert any("unknown are in the table" in note for note in result.answer.notes)


def test_every_metric_that_is_asked_for_decides():
    log = exact_log({"F": (100, 0.1, 0.9, 0.1), "M": (100, 0.6, 0.9, 0.1)})
    answer = adscore.audit(log).answer
    assert (answer.verdict, answer.cause) == ("yes", "clicks")
    assert "are shown 18 out of every 100 ads, against 58" in answer.detail
    assert adscore.audit(log, metrics=["tpr", "fpr"], ratio=0).answer.verdict == "no"


def test_average_odds_is_judged_by_its_parts():
    log = exact_log({"F": (60, 0.5, 0.5, 0.4), "M": (60, 0.5, 0.8, 0.1)})
    result = adscore.audit(log, metrics="average_odds")
    assert result["gap"].tolist() == pytest.approx([0, 0])
    assert (result.answer.verdict, result["verdict"].iloc[1]) == ("yes", "outside band")


def test_the_group_that_is_named_is_the_one_that_is_harmed():
    log = exact_log({"F": (60, 0.5, 0.7, 0.1), "M": (60, 0.5, 0.7, 0.4)})
    assert adscore.audit(log, metrics="fpr").answer.headline.startswith("Men are served worse")
    assert adscore.audit(log, metrics="precision").answer.headline.startswith("Men are served worse")
    assert (
        "differ from"
        in adscore.audit(
            exact_log({"F": (60, 0.2, 1, 0), "M": (60, 0.5, 1, 0)}), metrics="click_rate"
        ).headline
    )


def test_a_gap_that_is_inside_the_band_states_the_ratio_that_is_beyond_the_tolerance():
    log = exact_log({"F": (500, 0.5, 0.14, 0.1), "M": (500, 0.5, 0.2, 0.1)})
    assert "That is a ratio of 0.70, which is beyond" in adscore.audit(log, metrics="tpr").answer.detail
    wide = exact_log({"F": (500, 0.5, 0.5, 0.1), "M": (500, 0.5, 0.8, 0.1)})
    assert "That is beyond the tolerance" in adscore.audit(wide, metrics="tpr").answer.detail


@pytest.mark.parametrize(("women", "verdict"), [(0.02, "yes"), (0.04, "no")])
def test_calibration_at_rare_clicks_is_judged_against_the_click_rate(women, verdict):
    log = exact_log({"F": (500, 0.04, 0, 0), "M": (500, 0.04, 0, 0)})
    log["score"] = np.where(log["gender"] == "F", women, 0.04)
    answer = adscore.audit(log, metrics="calibration").answer
    assert answer.verdict == verdict
    assert "(0.8 points)" in str(answer)
    assert adscore.audit(log, metrics="calibration", ratio=0).answer.verdict == "no"


def test_the_people_needed_allow_for_the_comparisons_that_the_verdict_does(make_log):
    log = make_log(60, 60, men_scores=0.5)
    result = adscore.audit(log, within="category", metrics="selection_rate")
    gaps = result[result["group"] != result["reference"]]
    beyond = gaps[gaps["gap"].abs() > gaps["tolerance"]]
    z = norm.isf(0.05 / (2 * len(gaps))) + norm.ppf(0.8)
    needed = 60 * ((z * beyond["gap_se"] / (beyond["gap"].abs() - beyond["tolerance"])) ** 2).min()
    assert result.answer.verdict == "unclear"
    said = re.search(r"about ([\d,]+) people", what_it_would_take(result).answer.detail)[1]
    assert needed <= int(said.replace(",", "")) <= 1.1 * needed


def test_seven_people_cannot_tell(make_log):
    result = adscore.audit(make_log(7))
    assert (result.answer.verdict, result.answer.headline) == ("unclear", "There are too few people to tell.")
    assert what_it_would_take(result).answer.headline == "No, this data cannot tell."
    assert what_it_would_take(adscore.audit(make_log(3000, 10))).answer.verdict == "yes"


def test_no_needs_every_gap_to_be_defined(make_log):
    log = make_log(3000, 10)
    assert adscore.audit(log).answer.verdict == "no"
    answer = adscore.audit(log[(log["gender"] == "F") | (log["clicked"] == 0)], metrics=["tpr", "fpr"]).answer
    assert answer.verdict == "unclear"
    assert "TPR gap is undefined" in answer.headline


@pytest.mark.parametrize(("threshold", "almost"), [(0.0, "everything"), (0.995, "nothing")])
def test_a_threshold_that_shows_everything_or_nothing_is_no_all_clear(make_log, threshold, almost):
    log = make_log(3000, 10)
    for answer in (
        adscore.audit(log, threshold=threshold, metrics="tpr", ratio=0).answer,
        adscore.scan(log, "gender", threshold=threshold).answer,
    ):
        assert answer.verdict == "unclear"
        assert f"almost {almost}" in answer.headline


def test_gaps_that_cancel_in_all_ads_are_named_by_slice(make_log):
    log = make_log(3000, 20)
    lean = log["category"].map({"c0": 0.3, "c1": -0.3}).fillna(0) * (log["gender"] == "M")
    log["score"] = (log["score"] + lean).clip(0, 1)
    assert adscore.audit(log, metrics="tpr").answer.verdict == "no"
    result = adscore.audit(log, within="category", metrics="tpr")
    assert "2 of 5 slices by category" in result.answer.detail
    alone = adscore.audit(log, question=result.finding).answer
    assert (alone.verdict, alone.headline) == ("yes", result.answer.headline)


def test_the_verdict_allows_for_the_number_of_comparisons():
    """A gap that one comparison shows is not shown as one of a thousand."""
    groups = {"F": (12, 0.5, 0.5, 0.2), "M": (12, 0.5, 0.66, 0.2)}
    assert adscore.audit(exact_log(groups), metrics="tpr", ratio=0, band=0.09).answer.verdict == "yes"
    many = exact_log(groups | {f"G{n}-": (12, 0.5, 0.58, 0.2) for n in range(44)})
    assert adscore.audit(many, metrics="tpr", ratio=0, band=0.09).answer.verdict == "unclear"


def test_a_question_about_one_group_or_one_pair(make_log):
    log = make_log(600, 20)
    log.loc[log["region"] == "east", "score"] *= 0.6
    alone = adscore.audit(log, "region", group="East", metrics="selection_rate")
    shown = (log["score"] >= 0.5).groupby(log["region"] != "east").mean()
    assert dict(zip(alone["group"], alone["value"], strict=True)) == pytest.approx(
        {"east": shown[False], "everyone else": shown[True]}
    )
    assert alone.answer.verdict == "yes"
    assert adscore.audit(log, "region", group="north", against="south").answer.verdict != "yes"


def test_a_result_is_a_dataframe_with_a_short_repr(make_log):
    import pickle

    result = adscore.audit(make_log(), "region", "category")
    assert isinstance(result, pd.DataFrame) and type(result.head()) is pd.DataFrame
    assert repr(result).startswith(str(result.answer)) and len(repr(result).splitlines()) < 20
    assert result.answer.headline in result._repr_html_()
    assert pickle.loads(pickle.dumps(result)).answer == result.answer
    assert np.array_equal(adscore.audit(make_log(), question=result.answer.question)["gap"], result["gap"])
