from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.fairness.findings import coverage, findings
from benchmarks.false_alarms import scan_alarms, shuffled


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape",
    [
        {"people": 30, "rows_each": 60},
        {"people": 5000, "rows_each": 3},
        {"people": 100, "rows_each": 20, "men_activity": 5, "men_clicks": 1.5},
    ],
)
def test_fair_logs_rarely_raise_an_alarm(make_log, shape):
    assert scan_alarms(lambda seed: make_log(seed=seed, **shape), 40) <= 0.075


@pytest.mark.slow
def test_shuffled_real_attributes_rarely_raise_an_alarm(reference):
    real = adscore.load_predictions(reference / "seed-logs" / "baseline.csv")
    assert scan_alarms(lambda seed: shuffled(real, ["age", "gender", "income", "country"], seed), 40) <= 0.075


def test_the_known_gap_in_compas_is_found(reference):
    table = adscore.scan(reference / "compas" / "compas.csv").set_index(["attribute", "group", "metric"])
    row = table.sort_index().loc[("race", "African-American", "fpr")]
    assert row.flagged
    assert row.value == pytest.approx(0.4485, abs=5e-5)


def test_a_planted_gap_comes_first_once_and_in_words(make_log):
    log = make_log(400, 60)
    log.loc[(log["gender"] == "F") & (log["category"] == "c2"), "score"] *= 0.6
    table = adscore.scan(log, metrics="tpr")
    found = findings(table)
    plain = found[found["within"] == "category"]
    assert plain[["attribute", "group", "slice"]].to_numpy().tolist() == [["gender", "F", "c2"]]
    wanted = log[(log["clicked"] == 1) & (log["category"] == "c2")]
    rates = (wanted["score"] >= 0.5).groupby(wanted["gender"]).mean()
    assert found["gap"].iloc[0] == pytest.approx(rates["F"] - rates["M"])
    assert table.answer.detail.startswith("In c2, women are shown")


def test_small_groups_are_counted_not_tested(make_log):
    table = adscore.scan(make_log(40, men=3), "gender", within=[])
    assert not table["tested"].any()
    assert table["p_adjusted"].isna().all()
    assert "4 had too few people" in coverage(table)


def test_an_attribute_with_too_many_groups_is_named(make_log):
    log = make_log(1100, 2).assign(email=lambda t: t["person"] + "@example.com")
    assert any("email" in note for note in adscore.scan(log).attrs["notes"])
    with pytest.raises(adscore.InputError, match="limit is 1,000"):
        adscore.scan(log, "email")


def test_rank_metrics_are_refused_by_name(make_log):
    with pytest.raises(adscore.InputError, match="auc"):
        adscore.scan(make_log(), metrics=["tpr", "auc"])


def test_a_person_with_several_devices_is_one_person(make_log):
    log = make_log(3, 60).assign(device=lambda t: (t.index % 7).astype(str) + "x")
    table = adscore.scan(log, ["device", "gender"], within=[])
    assert table[["people", "others"]].max(axis=None) == 3
    assert not table["tested"].any()


def with_attributes(log, attributes):
    person, rng = pd.factorize(log["person"])[0], np.random.default_rng(1)
    values = {
        f"q_{at}": np.array(list("xyz"))[rng.integers(2 + at % 2, size=person.max() + 1)]
        for at in range(attributes)
    }
    return log.assign(**{name: cells[person] for name, cells in values.items()})


@pytest.mark.parametrize("people", [500, 2500])
def test_screening_many_pairs_keeps_every_row_and_finds_a_gap_in_one(make_log, monkeypatch, people):
    log = with_attributes(make_log(people, 20_000 // people, categories=2), 5)
    log.loc[(log["q_0"] == "x") == (log["q_2"] == "x"), "score"] *= 0.7
    metrics, place = ["tpr", "average_odds"], ["attribute", "group", "within", "slice", "metric"]
    screened = adscore.scan(log, metrics=metrics, within="category")
    monkeypatch.setattr(import_module("adscore.fairness.scan"), "FEW_PAIRS", 1000)
    exact = adscore.scan(log, metrics=metrics, within="category")

    assert screened.findings["attribute"].iloc[0] == "q_0 × q_2"
    ours, theirs = (pd.DataFrame(table).set_index(place).sort_index() for table in (screened, exact))
    same = ["people", "others", "value", "gap", "tested"]
    pd.testing.assert_frame_equal(ours[same], theirs[same])
    same = ["gap_low", "gap_high", "p"]
    pd.testing.assert_frame_equal(ours.loc[ours["flagged"], same], theirs.loc[ours["flagged"], same])
    assert not (ours["flagged"] & ~theirs["flagged"]).any()
    assert not (ours["p"] > theirs["p"] + 1e-9).any()
    widths = (ours["gap_high"] - ours["gap_low"]) / (theirs["gap_high"] - theirs["gap_low"])
    assert widths.median() == pytest.approx(1, abs=0.1)


def test_pairs_past_the_bound_are_named_and_every_attribute_is_still_scanned(make_log, monkeypatch):
    monkeypatch.setattr(import_module("adscore.fairness.scan"), "MOST_PAIR_TESTS", 2 * (6 + 4 + 6))
    table = adscore.scan(with_attributes(make_log(), 5), [f"q_{at}" for at in range(5)], within=[])
    assert set(table["attribute"]) == {*(f"q_{at}" for at in range(5)), "q_0 × q_1", "q_0 × q_2", "q_1 × q_2"}
    assert any("pairs with q_3 or a later attribute (2 of 5)" in note for note in table.answer.notes)


@pytest.mark.parametrize("rows_a_line", [1, 10**6])
def test_a_long_log_counts_each_slices_people_exactly(make_log, monkeypatch, rows_a_line):
    monkeypatch.setattr(import_module("adscore.fairness.scan"), "ROWS_A_LINE", rows_a_line)
    monkeypatch.setattr("adscore.fairness.counts.FEW_LINES", 0)
    log = make_log(4500, 8)
    table = adscore.scan(log, "gender", "selection_rate", 0.5).set_index(["group", "slice"])
    for slicing in (pd.Series("all", log.index), "category", "format"):
        cells = log.assign(shown=log["score"] >= 0.5).groupby(["gender", slicing])
        expected = cells.agg(people=("person", "nunique"), value=("shown", "mean"))
        np.testing.assert_allclose(table.loc[expected.index, ["people", "value"]], expected)


def test_columns_that_are_not_scanned_are_named(make_log):
    log = make_log().assign(device=lambda t: (t.index % 2).astype(str) + "x")
    assert "Not scanned, as they are not attributes of people: device." in adscore.scan(log).answer.notes


def with_music(log):
    tastes = np.array(["Jazz", "Jazz|Rock", "Rock", "Pop|Jazz|Rock", "Pop", "Pop|Rock", "Folk", "Folk|Pop"])
    return log.assign(styles=tastes[pd.factorize(log["person"])[0] % len(tastes)])


def test_each_item_of_a_list_is_set_against_the_people_without_it(make_log):
    log = with_music(make_log(800, 20))
    log["jazz"] = np.where(log["styles"].str.contains("Jazz"), "likes", "not")
    log.loc[log["jazz"] == "likes", "score"] *= 0.7
    table = adscore.scan(log.drop(columns="jazz"), kinds={"styles": "list"})
    plain = adscore.scan(log, "jazz")

    assert set(table.loc[table["attribute"] == "styles", "group"]) == {"Folk", "Jazz", "Pop", "Rock"}
    same = ["people", "others", "value", "gap", "gap_low", "gap_high", "p"]
    ours, theirs = (
        pd.DataFrame(rows[rows["group"] == group]).set_index(["slice", "metric"]).sort_index()[same]
        for rows, group in ((table, "Jazz"), (plain, "likes"))
    )
    pd.testing.assert_frame_equal(ours, theirs)
    first = table.findings.iloc[0]
    assert (first["group"], first["cause"]) == ("Jazz", plain.answer.cause)
    assert any("pairs with a list (styles)" in note for note in table.answer.notes)


def test_preferences_are_scanned_only_when_named_and_then_item_by_item(make_log):
    log = with_music(make_log()).rename(columns={"styles": "music"})
    assert "Not scanned, as they are not attributes of people: music." in adscore.scan(log).answer.notes
    assert set(adscore.scan(log, "music", within=[])["group"]) == {"Folk", "Jazz", "Pop", "Rock"}


def test_a_long_list_is_scanned_only_when_it_is_named(make_log, monkeypatch):
    monkeypatch.setattr(import_module("adscore.fairness.scan"), "MOST_ITEMS", 3)
    log = adscore.open_log(with_music(make_log()), kinds={"styles": "list"})
    assert any("'styles' lists 4 items" in note for note in adscore.scan(log, within=[]).answer.notes)
    assert len(adscore.scan(log, "styles", "tpr", within=[])) == 4


@pytest.mark.slow
def test_screened_pairs_rarely_raise_an_alarm(make_log):
    """Eight attributes make 28 pairs, which are screened."""

    def alarms(seed):
        log = with_attributes(make_log(200, 20, seed, categories=2), 5)
        table = adscore.scan(log, within="category", seed=seed)
        return table["flagged"].any(), (table["flagged"] & table["attribute"].str.contains("×")).any()

    anywhere, in_pairs = np.mean([alarms(seed) for seed in range(200)], axis=0)
    assert anywhere <= 0.075
    assert in_pairs <= 0.05
