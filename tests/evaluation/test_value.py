import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

import adscore
from adscore.cli import main
from adscore.demo.study import PLANTED_TRAITS
from adscore.evaluation import personality_value
from adscore.evaluation.value.arms import with_adjusted_traits
from adscore.models import out_of_fold
from benchmarks.studies import PLANTED_CATEGORY, simulated_study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ARMS = ["without_b5", "with_b5"]


@pytest.fixture(scope="module")
def study():
    return adscore.demo_study(150, ads=60)


@pytest.fixture(scope="module")
def value(study):
    return personality_value(study, k=5, value_per_click=0.5, folds=3, model="logistic")


def tops(value, study, k):
    rows = value.predictions.merge(study.ads[["ad", "category"]])
    return [rows.sort_values(arm).groupby("person").tail(k) for arm in ARMS]


def test_the_table_by_hand(study, value):
    table, rows = value.table.set_index("metric"), value.predictions
    without, with_b5 = (top.groupby("person")["clicked"].sum() for top in tops(value, study, 5))
    gains = with_b5 - without
    gain = stats.t(
        149, gains.mean(), gains.std() * np.sqrt(1 / 150 + 1 / 100)
    )  # 150 people, of whom 100 train
    expected = [without.mean(), with_b5.mean(), gains.mean(), *gain.interval(0.95)]
    assert list(table.loc["clicks"]) == pytest.approx([*expected, 2 * gain.cdf(0)])
    assert list(table.loc["value"])[:5] == pytest.approx(np.multiply(expected, 0.5))
    assert list(table.loc["log_loss", ARMS]) == pytest.approx(
        [log_loss(rows["clicked"], rows[arm]) for arm in ARMS]
    )
    more = with_b5.sum() / without.sum() - 1
    assert value.answer.verdict == "yes"
    assert f"worth {more:.0%} more clicks in a person's top 5" in value.answer.headline
    assert f"a profile is worth {expected[2] / 2:.2f}" in value.answer.detail
    loss = table.loc["log_loss"]
    assert (
        f"log loss, which the traits lower by {loss['gain'] / loss['without_b5']:.1%}"
        in value.answer.notes[1]
    )


def test_the_arms_share_work_and_score_as_if_fitted_apart(study):
    shared, adjusted = personality_value(study, folds=2).predictions, with_adjusted_traits(study, "words")
    for arm, drop in zip(ARMS, (study.traits, ()), strict=True):
        np.testing.assert_allclose(shared[arm], out_of_fold(adjusted, folds=2, drop=drop)["score"], atol=1e-5)


def test_the_categories_add_up_and_name_the_planted_traits(study, value):
    categories = value.categories.set_index("category")
    clicks = tops(value, study, 5)[1].groupby("category")["clicked"].sum() / 150
    np.testing.assert_allclose(categories["with_b5"], clicks.reindex(categories.index, fill_value=0))
    assert categories["gain"].sum() == pytest.approx(value.table["gain"][1])
    named = {
        (row.trait, row.Index, 1 if row.direction == "high" else -1)
        for row in categories.query("matters").itertuples()
    }
    assert len(named) >= 6
    assert named <= set(PLANTED_TRAITS)
    drawn = [x for trace in value.plot().data for x in trace.x]
    assert sorted(drawn) == sorted([value.table["gain"][1], *categories["gain"]])


def test_history_replaces_the_questionnaire(value):
    history = value.by_history
    assert list(history["responses"]) == list(history.plot().data[0].x) == [0, 1, 2, 5, 10, 20]
    assert list(history.plot().data[0].y) == list(history["gain"])
    assert history["log_loss_without_b5"].is_monotonic_decreasing
    assert history["gain"].iloc[-1] < history["gain"].iloc[0]
    equal = np.interp(-history["log_loss_with_b5"][0], -history["log_loss_without_b5"], history["responses"])
    assert history.answer.headline.startswith(f"The Big Five is worth about as much as {equal:.0f} response")


def test_the_widened_gaps_are_the_planted_ones(study, value):
    widened = value.gaps.query("widened")
    assert value.gaps.answer.verdict == "yes"
    assert set(widened["attribute"]) <= set(study.traits)
    # What a planted category gains, others lose, so their gaps may widen too, but by less.
    largest = widened.loc[widened["change"].abs().nlargest(4).index]
    assert set(zip(largest["attribute"], largest["category"], strict=True)) <= {
        row[:2] for row in PLANTED_TRAITS
    }
    row = value.gaps.query("attribute == 'gender' and category == 'Consumer Electronics'").iloc[0]
    for arm, top in zip(ARMS, tops(value, study, 5), strict=True):
        share = (
            (top["category"] == row["category"]).groupby(top.merge(study.people)["gender"].to_numpy()).mean()
        )
        assert row[arm] == pytest.approx(share[row["group"]] - share.drop(row["group"]).item())


@pytest.mark.parametrize("through", ["gender", "age"])
def test_traits_that_stand_in_for_an_attribute_get_no_credit(through):
    study = simulated_study(400, 30, effect=4, through=through, rate=0.2, ads=30)
    adjusted = with_adjusted_traits(study, "words").people
    driver = adjusted["age"] if through == "age" else adjusted["gender"] == "M"
    assert (
        abs(adjusted["openness"].corr(driver))
        < 1 / np.sqrt(400)
        < 0.6
        < study.people["openness"].corr(driver)
    )
    assert personality_value(study, folds=3).answer.verdict != "yes"


def test_a_trait_that_copies_an_attribute_adds_nothing():
    study = simulated_study(200, 10)
    copies = study.people.assign(
        openness=study.people["age"] / 10, neuroticism=1.0 * (study.people["gender"] == "F")
    )
    adjusted = with_adjusted_traits(replace(study, people=copies), "words").people
    assert list(adjusted[["openness", "neuroticism", "extraversion"]].nunique()) == [1, 1, 200]


def test_a_trait_is_found_at_rare_clicks():
    found = personality_value(simulated_study(1500, 100, effect=3), folds=3)
    assert f"It matters in {PLANTED_CATEGORY} (high openness)." in found.answer.detail


def test_an_unclear_answer_says_what_is_ruled_out_and_what_would_settle_it():
    found = personality_value(simulated_study(100, 30), folds=3)
    clicks = found.table.iloc[1]
    assert found.answer.verdict == "unclear"
    assert (
        f"a gain above {adscore.words.percent(clicks['high'] / clicks['without_b5'])} is ruled"
        in found.headline
    )
    assert found.people_needed > 100
    assert f"About {found.people_needed:,} people would settle it." in found.headline


def test_plenty_of_evidence_gives_a_no():
    found = personality_value(simulated_study(1500, 30, rate=0.3, ads=30), folds=3, model="logistic")
    assert found.answer.verdict == "no"


def test_people_without_traits_or_a_choice_are_counted_out(study):
    people = study.people.copy()
    people.loc[:9, study.traits] = np.nan
    found = personality_value(
        replace(study, people=people, responses=study.responses[:-57]), folds=2, model="logistic"
    )
    assert "140 held-out people" in found.answer.notes[0]
    assert [note[-3:] for note in found.answer.notes[-2:]] == ["10.", " 1."]
    everything = found.at(k=60)
    assert "only with a smaller k" in everything.headline
    assert everything.gaps.empty


def test_an_attribute_with_too_many_values_is_named_and_the_others_are_compared():
    study = simulated_study(3000, 12, rate=0.3, ads=20)
    study = replace(study, people=study.people.assign(city=[f"c{number % 1001}" for number in range(3000)]))
    gaps = personality_value(study, folds=2, model="logistic").gaps
    assert gaps.answer.notes[0].startswith("city is not compared")
    assert "gender" in set(gaps["attribute"])


def test_a_pipeline_is_valued(study):
    columns = make_column_transformer((OneHotEncoder(), ["category"]), ("passthrough", ["openness"]))
    own = make_pipeline(
        columns, PolynomialFeatures(interaction_only=True), LogisticRegression(solver="liblinear")
    )
    found = personality_value(study, folds=2, model=own)
    assert {"Media", "Musical Instruments"} <= set(found.categories.query("matters")["category"])


def test_refusals(study):
    for data, options, message in [
        (replace(study, people=study.people.drop(columns=study.traits)), {}, "no Big Five"),
        (replace(study, people=study.people.assign(**dict.fromkeys(study.traits, 3.0))), {}, "same traits"),
        (adscore.demo_study(4, ads=5), {}, "5 people or more"),
        (study.with_clicks_from(1), {}, "Nothing is unclicked"),
        (study, {"model": "popularity"}, "uses no features"),
        (study, {"value_per_click": -1}, "above 0"),
        (study, {"k": 0}, "`k`"),
    ]:
        with pytest.raises(adscore.InputError, match=message):
            personality_value(data, **options)


def test_the_command_gives_the_same_answer(study, value, tmp_path, capfd):
    adscore.write_study(study, tmp_path / "study")
    words = [
        "value",
        str(tmp_path / "study"),
        *["--k", "5", "--value-per-click", "0.5", "--folds", "3", "--model", "logistic"],
    ]
    assert main([*words, "--answer"]) == 0
    assert json.loads(capfd.readouterr().out)["answer"]["headline"] == value.answer.headline
    assert main([*words, "--table", "categories", "--format", "csv"]) == 0
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(capfd.readouterr().out))["gain"], value.categories["gain"], atol=1e-9
    )


def test_personality_helps_on_drug_use_unless_it_is_shuffled(reference):
    study = adscore.load_study(reference / "drug-use")
    assert personality_value(study, folds=3).answer.verdict == "yes"
    people = study.people.copy()
    people[study.traits] = np.random.default_rng(0).permutation(people[study.traits].to_numpy())
    assert personality_value(replace(study, people=people), folds=3).answer.verdict != "yes"
