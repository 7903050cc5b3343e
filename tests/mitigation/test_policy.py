import json
import os
import re
import sqlite3
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot

import adscore
from adscore.cli import main
from tests.data import test_engines

spark = test_engines.spark

ODD = ["O'Brien", 'say "hi"', "back\\", "x'); DROP TABLE t; --"]


@pytest.fixture(scope="module")
def log(make_log):
    """A log under a user's own column names, with awkward values, lists of categories and codes for no answer."""
    log = make_log(600, 20, men_scores=1.0)
    person = log["person"].str[1:].astype(int)
    log["region"] = log["region"].map(dict(zip(["north", "south", "east", "west"], ODD, strict=True)))
    log["category"] = log["category"].mask(log["ad"].isin(["a0", "a13"]), "c1 | c3")
    log["income"] = (person * 37 % 600 * 100.5).mask(person % 50 == 0)
    log["age"] = log["age"].mask(person % 40 == 0, -99)
    log["tier"] = (person % 3).astype(float).mask(person % 45 == 0)
    log["score"] = log["score"].round(3) ** (1 + person % 3 / 2)
    return log.rename(columns={"score": 'p "hat"', "gender": "Sex", "region": "home; region"})


READING = {"columns": {"score": 'p "hat"'}}


@pytest.mark.parametrize(
    "parts",
    [
        {"by": "gender"},
        {"by": ["gender", "age"], "only": {"category": ["c1", "c2"], "format": "video"}},
        {"by": "income"},
        {"by": "tier"},
        {"by": "home; region", "only": {"gender": "F"}},
        {"by": "home; region", "group": ODD[3]},
        {"by": "age", "group": "unknown", "against": "> 40"},
    ],
    ids=str,
)
def test_a_reloaded_policy_and_its_sql_agree_on_every_row(log, parts, tmp_path):
    fitted = adscore.fit_policy(log, question=adscore.Question.of(**parts), strength=0.9, folds=2, **READING)
    fitted.save(tmp_path / "fix.json")
    policy, rows = adscore.load_policy(tmp_path / "fix.json"), log.drop(columns="clicked")
    # New rows: scores exactly at the thresholds, none, other spellings, unseen groups and values beyond the bins.
    at_thresholds = np.resize(policy.table["value"].to_numpy(), len(rows))
    rows = pd.concat([rows, rows.assign(**{'p "hat"': at_thresholds})], ignore_index=True)
    rows.loc[::7, "Sex"], rows.loc[::11, "Sex"], rows.loc[::13, "Sex"] = " f", "X", None
    rows.loc[::17, 'p "hat"'], rows.loc[::19, "income"], rows.loc[::23, "tier"] = np.nan, 1e9, 7
    decided = policy.apply(rows)["shown"]
    assert decided.equals(fitted.apply(rows)["shown"]) and not decided.equals(rows['p "hat"'] >= 0.5)
    with duckdb.connect() as database:
        database.register("new rows", rows)
        assert database.sql(policy.to_sql("new rows")).df()["shown"].tolist() == decided.tolist()
    for dialect in ("spark", "bigquery", "mysql", "postgres"):
        (query,) = sqlglot.parse(policy.to_sql(dialect=dialect), dialect)
        texts = {literal.this for literal in query.find_all(sqlglot.exp.Literal)}
        assert "home; region" not in parts["by"] or ODD[3].lower() in texts


def test_the_sql_runs_in_another_database(log):
    policy = adscore.fit_policy(log, "home; region", **READING)
    database = sqlite3.connect(":memory:")
    log.to_sql("predictions", database)
    shown = pd.read_sql(policy.to_sql(dialect="sqlite"), database)["shown"]
    database.close()
    assert shown.astype(bool).equals(policy.apply(log)["shown"])


def test_decisions_follow_the_table_and_unseen_groups_keep_the_common_threshold(make_log):
    policy = adscore.fit_policy(make_log(300, men_scores=1.0), "gender", categories="c1", threshold=0.5)
    own = policy.table.set_index("group")["value"]
    rows = make_log(100, seed=1).drop(columns="clicked").sample(frac=1, random_state=0)
    rows["gender"] = rows["gender"].mask(rows["age"] > 50, "X")
    limit = rows["gender"].map(own).where(rows["category"] == "c1").fillna(0.5)
    assert policy.apply(rows)["shown"].equals((rows["score"] >= limit).rename("shown"))
    assert json.loads(policy.to_json())["question"]["only"] == ["category=c1"]


def test_bins_are_those_of_the_fit_and_not_of_the_new_rows(log):
    policy = adscore.fit_policy(log, "income", **READING)
    rich = log[log["income"] > 50_000]
    assert policy.apply(rich)["shown"].equals(policy.apply(log)["shown"][rich.index])


def test_new_rows_need_no_column_that_the_fit_mapped_for_its_labels(make_log, tmp_path):
    log = make_log(100, men_scores=1.0).rename(
        columns={"clicked": "outcome B", "score": "model B", "gender": "g"}
    )
    log = log.assign(score=0.5)
    policy = adscore.fit_policy(log, columns={"clicked": "outcome B", "score": "model B", "gender": "g"})
    rows = log.drop(columns="outcome B")
    rows.to_parquet(tmp_path / "rows.parquet")
    expected = rows["model B"] >= rows["g"].map(policy.table.set_index("group")["value"])
    for source in (rows, tmp_path / "rows.parquet"):
        assert policy.apply(source)["shown"].tolist() == expected.tolist()


def test_its_answer_is_cross_fitted(make_log):
    log = make_log(200, men_scores=1.0)
    policy = adscore.fit_policy(log, value_per_click=2.0)
    assert policy.outcome.gap() == adscore.group_thresholds(log).outcome.gap()
    assert "which is worth" in policy.answer.detail


def test_a_blind_policy_decides_without_the_attribute(make_log, gap):
    log = make_log(900, 30, men_scores=1.0)
    person = log["person"].str[1:].astype(int)
    log["hobby"] = np.where((log["gender"] == "M") ^ (person % 8 == 0), "darts", "chess")
    policy = adscore.fit_policy(log[person % 3 > 0], mitigation="equalized_odds", blind=True, folds=3)
    new = log[person % 3 == 0]
    after = new.assign(score=policy.apply(new.drop(columns=["gender", "clicked"]))["shown"])
    assert abs(gap(after)) < gap(new) / 2 and "needs attribute" not in policy.outcome.warnings


def test_bad_input(make_log, tmp_path):
    log = make_log()
    policy, calibrated = adscore.fit_policy(log), adscore.fit_policy(log, goal="calibrate", folds=2)
    for work, message in [
        (lambda: policy.apply(log.drop(columns="gender")), "reads 'gender'"),
        (lambda: policy.to_sql(dialect="klingon"), "duckdb, postgres"),
        (calibrated.to_sql, "Only thresholds"),
        (lambda: calibrated.apply(log.assign(score=log["score"] * 5)), "fitted on probabilities"),
        (lambda: adscore.fit_policy(log, k=5), "equal_reach"),
        (lambda: adscore.fit_policy(log, goal="smote"), "needs a study"),
        (lambda: adscore.fit_policy(log, value_per_click=-1), "from 0 up"),
        (lambda: adscore.load_policy(tmp_path / "none.json"), "cannot be read"),
    ]:
        with pytest.raises(adscore.InputError, match=message):
            work()
    saved = json.loads(policy.to_json())
    for damaged in ([], saved | {"adscore_policy": 2}, saved | {"terms": []}, saved | {"groups": ["Q"]}):
        (tmp_path / "fix.json").write_text(json.dumps(damaged))
        with pytest.raises(adscore.InputError, match="cannot be read"):
            adscore.load_policy(tmp_path / "fix.json")
    assert policy.apply(log.assign(shown="theirs"))["shown_before"].eq("theirs").all()


def test_the_commands_give_what_python_does(make_log, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    log, rows = make_log(200, men_scores=1.0), make_log(20, seed=1).drop(columns="clicked")
    log.to_csv("log.csv", index=False)
    rows.to_csv("rows.csv", index=False)
    for goal, options in (("equal_selection", {"threshold": 0.4}), ("equal_reach", {"k": 3})):
        words = [f"--{name}={value}" for name, value in options.items()]
        assert main(["policy", "log.csv", "--by", "gender", "--goal", goal, *words, "--out", "fix.json"]) == 0
        expected = adscore.fit_policy("log.csv", "gender", goal, **options)
        assert str(expected.answer) in capsys.readouterr().err
        assert main(["apply", "fix.json", "rows.csv", "--out", "decided.csv"]) == 0
        decided = pd.read_csv("decided.csv")
        assert list(decided) == [*rows, "shown"] and decided["shown"].equals(expected.apply(rows)["shown"])
    assert main(["policy", "log.csv", "--sql", "ads.scores"]) == 0
    assert capsys.readouterr().out == adscore.fit_policy("log.csv").to_sql("ads.scores") + "\n"
    assert main(["apply", "fix.json"]) == main(["apply", "fix.json", "rows.csv", "--out", "fix.json"]) == 2


@pytest.mark.parametrize("data", ["generated", "real"])
def test_the_manuals_way_from_a_model_of_ones_own_to_decisions(data, make_log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if data == "generated":
        log, folder = make_log(300, men_clicks=1.0), tmp_path / "ml-100k"
        names = {"person": "user_id", "ad": "item_id", "region": "occupation"}
        log = log.assign(person=log["person"].str[1:], rating=2 + 3 * log["clicked"]).rename(columns=names)
        folder.mkdir()
        people = log[["user_id", "gender", "occupation"]].drop_duplicates()
        for part, table in (("inter", log[["user_id", "item_id", "rating"]]), ("user", people)):
            table.add_suffix(":token").to_csv(folder / f"ml-100k.{part}", sep="\t", index=False)
    else:
        real = os.environ.get("ADSCORE_MOVIELENS") or pytest.skip("ADSCORE_MOVIELENS is not set")
        (tmp_path / "ml-100k").symlink_to(real)
    manual, made = (Path(__file__).parents[2] / "docs" / "policies.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```py\n(.*?)```", manual, re.DOTALL)[1], made)
    policy, decided = adscore.load_policy("fix.json"), made["decided"]
    own = decided["gender"].map(policy.table.set_index("group")["value"])
    assert decided["shown"].equals((decided["score"] >= own).rename("shown")) and own.nunique() == 2
    with duckdb.connect() as database:
        database.register("predictions", decided.drop(columns="shown"))
        assert database.sql(policy.to_sql()).df()["shown"].tolist() == decided["shown"].tolist()


@pytest.mark.slow
def test_a_spark_log_is_fitted_measured_and_decided_there(log, spark):
    if spark is None:
        pytest.skip("the spark extra is not installed")
    rows = log[["person", "clicked", 'p "hat"', "home; region", "category"]]
    case = {"by": "home; region", "categories": "c1", "folds": 2, **READING}
    on_spark = spark.createDataFrame(rows.assign(row=rows.index))
    policy, in_memory = adscore.fit_policy(on_spark, **case), adscore.fit_policy(rows, **case)
    pd.testing.assert_frame_equal(policy.table, in_memory.table)
    assert policy.outcome.gap().before == pytest.approx(in_memory.outcome.gap().before)
    decided = policy.apply(on_spark).toPandas().sort_values("row")
    assert decided["shown"].tolist() == in_memory.apply(rows)["shown"].tolist()


@pytest.mark.parametrize("column", ["model", "threshold", "propensity"])
def test_a_fix_by_an_attribute_that_is_named_as_a_role(column, tmp_path):
    study = adscore.demo_study(people=60, ads=20)
    people = study.people.assign(gender=np.where(study.people["gender"] == "F", 0.25, 0.75))
    usual, named = (replace(study, people=people.rename(columns={"gender": by})) for by in ("side", column))
    found = []
    for one, by in ((usual, "side"), (named, column)):
        adscore.predict(one, "logistic", folds=2).to_csv(path := tmp_path / f"{by}.csv", index=False)
        unaware = adscore.mitigate(one, "unaware", by, "logistic", folds=2)
        shown = adscore.fit_policy(path, by).apply(path)["shown"]
        found.append((shown.tolist(), unaware.predictions["score"].round(6).tolist(), unaware.answer.verdict))
    assert found[0] == found[1]


@pytest.mark.parametrize("goal", ["equal_selection", "calibrate"])
def test_rows_with_thresholds_of_their_own_are_decided_as_they_were_fitted(make_log, goal, tmp_path):
    """A fifth of the rows have a score and a threshold that are both 2 higher, which changes no decision."""
    plain = make_log(300, 20, men_scores=1.0)
    plain["score"] = (plain["score"] * 2**20).round() / 2**20  # so that adding 2 is exact
    raised = 2.0 * (plain.index % 5 == 0)
    rows = plain.assign(score=plain["score"] + raised, decision_threshold=0.5 + raised)
    expected = adscore.fit_policy(plain, "gender", goal, threshold=0.5).apply(plain)["shown"].tolist()
    adscore.fit_policy(rows, "gender", goal, folds=2).save(tmp_path / "fix.json")
    policy = adscore.load_policy(tmp_path / "fix.json")
    for source in (rows, adscore.open_log(rows), adscore.load_predictions(rows)):
        assert policy.apply(source)["shown"].tolist() == expected
    if policy.has_sql:
        assert duckdb.sql(policy.to_sql("rows")).df()["shown"].tolist() == expected
    with pytest.raises(adscore.InputError, match="no column 'decision_threshold'"):
        policy.apply(plain)
