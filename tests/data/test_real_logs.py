"""Files as other tools write them. Each test starts from a control log whose right answers are known by hand."""

import io

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore import AmbiguousError, InputError
from adscore.cli import main
from adscore.data import Schema, Upload


def control(people=60):
    """Each person clicks 10 of 20 ads. Women are shown 5 of those and men 9, so the gap in TPR is 40 points."""
    person, ad = np.divmod(np.arange(people * 20), 20)
    shown = (ad >= 10) & (ad < np.where(person % 2, 19, 15))
    return pd.DataFrame(
        {
            "person": [f"p{number}" for number in person],
            "ad": [f"a{number:02}" for number in ad],
            "gender": np.where(person % 2, "M", "F"),
            "clicked": (ad >= 10).astype(int),
            "score": np.where(shown, 0.9, 0.1),
        }
    )


BASE = control()
NUMBER = np.arange(len(BASE)) // 20
WOMEN = BASE["gender"] == "F"


def csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def gap(source, **options):
    return adscore.audit(source, metrics="tpr", reference="F", **options)["gap"].iloc[1]


def people_in(source, by, **options):
    return dict(adscore.audit(source, by, metrics="tpr", **options)[["group", "people"]].to_numpy())


@pytest.fixture
def saved(tmp_path, folder_of, either_way):
    """Writes {name: content}, and gives the one file's path, or else the folder's."""

    def save(files):
        folder = folder_of(tmp_path / "log", files)
        return folder / next(iter(files)) if len(files) == 1 else folder

    return save


def merged_cells(table):
    file = io.BytesIO()
    table.sort_values(["gender", "person"]).set_index(["gender", "person", "ad"]).to_excel(file)
    return file.getvalue()


TITLES = pd.Series("plain", BASE.index).mask(BASE.index == 4, '"Big sale').mask(BASE.index == 904, 'TV 55"')
AS_THE_CONTROL = {
    "control": lambda _: {"log.csv": csv(BASE)},
    "weights that sum to 1": lambda _: {"log.csv": csv(BASE.assign(weight=1 / 1200))},
    "unclipped estimates": lambda _: {
        "log.csv": csv(BASE.assign(score=BASE["score"].replace(0.1, 0.2).mask(BASE["ad"] < "a03", -0.02)))
    },
    "a zip in a folder": lambda zipped: {
        "jan.csv": csv(BASE[:600]),
        "feb.csv.zip": zipped({"feb.csv": csv(BASE[600:])}),
    },
    "a stray quote": lambda _: {"log.tsv": csv(BASE.assign(title=TITLES), sep="\t", quoting=3)},
    "merged cells": lambda _: {"log.xlsx": merged_cells(BASE)},
    "CSV in partitions": lambda _: {
        f"gender={gender}/a.csv": csv(rows.drop(columns="gender")) for gender, rows in BASE.groupby("gender")
    },
    "mixed line ends": lambda _: {"a.csv": csv(BASE).replace("\n", "\r\n", 601), "_SUCCESS": ""},
    "a saved index": lambda _: {
        "a.parquet": BASE.sample(frac=1, random_state=0).to_parquet(),
        "_SUCCESS": "",
    },
    "a saved index in CSV": lambda _: {"a.csv": BASE.to_csv()},
    "Spark's quotes": lambda _: {
        "part-0.csv": csv(BASE.assign(text="X")).replace("X", r'"55\" TV, cheap"'),
        "_SUCCESS": "",
    },
    "any extension": lambda _: {"jan.dat": csv(BASE[:600], sep=";"), "feb": csv(BASE[600:], sep="|")},
}


@pytest.mark.parametrize("case", AS_THE_CONTROL)
def test_as_the_control(saved, zipped, case):
    log = adscore.open_log(saved(AS_THE_CONTROL[case](zipped)))
    found = adscore.audit(log, metrics="tpr", reference="F")
    assert found[["group", "people", "rows"]].to_numpy().tolist() == [["F", 30, 600], ["M", 30, 600]]
    assert found[["gap", "gap_low", "gap_high"]].iloc[1].tolist() == pytest.approx(
        [0.4, 0.325, 0.475], abs=1e-3
    )
    assert (found.answer.verdict, log.attributes) == ("yes", ["gender"])


def test_the_gate_fails_whatever_the_scale_of_the_weights(saved):
    path = saved({"log.csv": csv(BASE.assign(weight=(1 + BASE.index % 2) / 1800))})
    assert main(["audit", str(path), "--metrics", "tpr", "--fail-outside-band"]) == 1


def test_a_threshold_for_each_group(saved):
    scores = np.where(BASE["clicked"] == 0, 0.1, np.where(WOMEN, 0.3, 0.6))
    path = saved({"log.csv": csv(BASE.assign(score=scores, threshold=np.where(WOMEN, 0.3, 0.5)))})
    assert adscore.audit(path, metrics="tpr")["value"].tolist() == [1, 1]
    assert gap(adscore.load_predictions(path)) == 0


def test_32_bit_scores_compare_as_in_numpy(saved):
    scores = np.float32(np.where(BASE["clicked"] == 0, 0.1, np.where(WOMEN, 0.7, 0.8)))
    assert (scores[BASE["clicked"] == 1] >= 0.7).all()
    assert gap(saved({"log.parquet": BASE.assign(score=scores).to_parquet()}), threshold=0.7) == 0


def test_whole_number_codes_stay_groups(saved):
    log = control(240).assign(occupation=lambda t: t.index // 20 % 12)
    log["score"] = np.where((log["clicked"] == 1) & (log["occupation"] != 5), 0.9, 0.1)
    found = adscore.audit(saved({"log.csv": csv(log)}), "occupation", metrics="tpr", reference="0")
    assert found["group"].tolist() == [str(code) for code in range(12)]
    assert found["gap"].tolist() == [0] * 5 + [-1] + [0] * 6


def test_text_and_categories_stay_groups_and_any_column_takes_bins():
    log = BASE.assign(n=NUMBER, text=NUMBER.astype(str), kept=pd.Categorical(NUMBER))
    assert [len(people_in(log, by)) for by in ("n", "text", "kept")] == [3, 60, 60]
    assert len(people_in(log, "n", kinds={"n": "category"})) == 60
    assert people_in(log, "text", bins={"text": [9, 49]}) == {"≤ 9": 10, "10–49": 40, "> 49": 10}


def test_ticked_boxes_are_not_decimals(saved):
    races = np.array(["1", "2", "1,2", "1,20"])[NUMBER % 4]
    found = people_in(saved({"log.csv": csv(BASE.assign(race=races))}), "race")
    assert found == {"1": 15, "1,2": 15, "1,20": 15, "2": 15}


def test_points_mark_thousands_beside_decimal_commas(saved):
    log = BASE.assign(income=np.array(["950", "1.200", "87.396"])[NUMBER % 3], height="1.752")
    path = saved({"log.csv": csv(log.drop(columns="height"), sep=";", decimal=",")})
    assert people_in(path, "income", bins={"income": [1000, 2000]}) == {
        "≤ 1000": 20,
        "1001–2000": 20,
        "> 2000": 20,
    }
    assert "log.csv has decimal commas, so points mark thousands in income." in adscore.open_log(path).notes
    assert people_in(saved({"log.csv": csv(log, sep=";")}), "height") == {"1.752": 60}


def test_codes_for_no_answer_join_no_band(saved):
    age, income = np.select([NUMBER < 20, NUMBER < 30], [-99, 18], 30), np.where(NUMBER < 6, -1, 100 + NUMBER)
    path = saved({"log.csv": csv(BASE.assign(age=age, income=income))})
    assert people_in(path, "age") == {"≤ 20": 10, "21–40": 30, "unknown": 20}
    assert people_in(path, "income") == {"low": 18, "middle": 18, "high": 18, "unknown": 6}
    assert people_in(path, "age", missing={"age": [-99, 18]}) == {"21–40": 30, "unknown": 30}
    assert "-99 is read as no answer" in adscore.open_log(path).key_notes(["age"])[0]
    assert adscore.load_study(path).people["age"].isna().sum() == 20


def test_a_delta_table_is_refused(saved):
    files = {"old.parquet": BASE.to_parquet(), "new.parquet": BASE.to_parquet(), "_delta_log/0.json": "{}"}
    with pytest.raises(InputError, match=r"Delta Lake .* deleted rows"):
        adscore.audit(saved(files))


def test_a_row_of_totals_above_the_others(saved):
    rows = "".join(f"Ad {ad},female,1000,12,0.01\nAd {ad},male,1000,30,0.03\n" for ad in range(6))
    log = adscore.open_log(
        saved({"log.csv": "Ad name,Gender,Impressions,Clicks,pCTR\n,,12000,252,0.02\n" + rows})
    )
    assert (log.profile.rows, log.profile.clicks) == (12_000, 252)


def test_a_row_that_only_equals_the_others_total_stays():
    rows = pd.DataFrame({"gender": list("FMM"), "impressions": [10, 5, 5], "clicks": [2, 1, 1], "score": 0.2})
    assert adscore.open_log(rows).profile.rows == 20


def test_the_halves_of_a_counted_row_are_one_item(saved):
    path = saved({"log.csv": "person,impressions,clicks,score\na,10,2,0.2\na,5,1,0.1\n"})
    for source in (path, adscore.load_predictions(path)):
        items = adscore.open_log(source).collect([], "")["item"]
        assert pd.factorize(items)[0].tolist() == [0, 0, 1, 1]


def test_an_encoding_is_named_and_can_be_set(saved):
    towns = np.array(["Казань", "Москва"])[NUMBER % 2]
    path = saved({"log.csv": csv(BASE.assign(town=towns)).encode("cp1251")})
    log = adscore.open_log(path)
    assert log.key("town").groups == ["Казань", "Москва"]
    assert "Read log.csv as cp1251; `encoding` can name another." in log.notes
    assert adscore.open_log(path, encoding="latin-1").key("town").groups[0] == "Êàçàíü"


def test_only_what_describes_people_is_an_attribute(saved):
    ad = BASE.index % 20
    log = BASE.assign(
        region=NUMBER % 3,
        zip_code=[f"Z{number}" for number in NUMBER],
        release_year=1970 + ad % 4,
        position=BASE.index % 7,
        device=np.where(BASE.index % 3, "phone", "desk"),
        y_pred=(BASE["score"] > 0.5) * 1,
        request_id=BASE.index,
        sent=pd.Timestamp("2026-01-01") + pd.to_timedelta(NUMBER, "D"),
        timestamp=1_767_225_600 + BASE.index,
    )
    opened = adscore.open_log(path := saved({"log.csv": csv(log)}))
    assert (opened.attributes, opened.ad_attributes) == (["gender", "region"], ["release_year"])
    assert opened.context == ["position", "device"]
    assert set(adscore.scan(opened)["attribute"]) <= {"gender", "region", "gender × region"}
    assert adscore.open_log(path, describes={"device": "people"}).attributes == ["gender", "region", "device"]


@pytest.mark.parametrize(
    "write",
    [
        lambda times: times.astype("datetime64[s]").astype("int64"),
        lambda times: times.astype("datetime64[ms]").astype("int64"),
        lambda times: times.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        lambda times: (times + pd.Timedelta("5.5h")).dt.strftime("%Y-%m-%d %H:%M:%S.123+05:30"),
        lambda times: times.dt.strftime("%d/%m/%Y %H:%M"),
        lambda times: times.dt.strftime("%Y%m%d").astype(int),
        lambda times: (times - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D"),
        lambda times: times.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    ],
)
def test_times_give_days_weeks_and_months(saved, write):
    times = pd.Series(pd.Timestamp("2026-01-24 23:59:30") + pd.to_timedelta(BASE.index % 10, "D"))
    log = adscore.open_log(saved({"log.parquet": BASE.assign(date=write(times)).to_parquet()}))
    assert log.key("day").groups[::9] == ["2026-01-24", "2026-02-02"]
    assert log.key("week").groups == ["2026-01-19", "2026-01-26", "2026-02-02"]
    months = adscore.audit(log, within="month", metrics="selection_rate").groupby("slice")["rows"].sum()
    assert months.to_dict() == {"2026-01": 960, "2026-02": 240}


def test_a_date_that_could_be_read_two_ways_is_asked_about_when_needed(saved):
    path = saved({"log.csv": csv(BASE.assign(date=np.where(WOMEN, "01/02/2026", "01/03/2026")))})
    assert gap(path) == pytest.approx(0.4)
    with pytest.raises(AmbiguousError, match="day or its month first") as asked:
        adscore.audit(path, within="month")
    assert adscore.open_log(path, **asked.value.choices["Day first"]).key("month").groups == [
        "2026-02",
        "2026-03",
    ]


def test_weekdays_are_no_times():
    log = adscore.open_log(BASE.assign(day=np.where(BASE.index % 3, "Mon", "Tue")))
    assert (log.periods, log.key("day").groups) == ([], ["Mon", "Tue"])


FAIR = BASE["clicked"] * 0.8


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        (
            {"log.csv": csv(pd.concat([BASE.assign(model_id="A"), BASE.assign(model_id="B", score=FAIR)]))},
            ["A", "B"],
        ),
        (
            {"log.csv": csv(BASE.rename(columns={"score": "score_a"}).assign(score_b=FAIR))},
            ["score_a", "score_b"],
        ),
        ({"a.csv": csv(BASE), "b.csv": csv(BASE.assign(score=FAIR))}, ["a.csv", "b.csv"]),
    ],
    ids=["model_id", "columns", "files"],
)
def test_several_models_are_never_pooled(saved, files, labels):
    path = saved(files)
    with pytest.raises(AmbiguousError) as asked:
        adscore.audit(path)
    assert [gap(path, **asked.value.choices[label]) for label in labels] == pytest.approx([0.4, 0])
    assert labels[1] in adscore.open_log(path, model_id=labels[1]).origin


OTHER = BASE.assign(score=FAIR).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        ({"a.csv": csv(BASE), "b.csv": csv(OTHER)}, ["a.csv", "b.csv"]),
        (
            {"a.csv": csv(BASE), "b.parquet": OTHER[:500].astype({"clicked": bool}).to_parquet()},
            ["a.csv", "b.parquet"],
        ),
        ({"a.csv": csv(BASE.drop(columns="ad")), "b.csv": csv(OTHER.drop(columns="ad"))}, ["a.csv", "b.csv"]),
        (
            {"a.csv": csv(BASE.drop(columns="person")), "b.csv": csv(OTHER.drop(columns="person"))},
            ["a.csv", "b.csv"],
        ),
        (
            {
                f"{model}/part-{part}.csv": csv(rows[part * 400 : part * 400 + 400])
                for model, rows in (("old", BASE), ("new", OTHER))
                for part in range(3)
            },
            ["old", "new"],
        ),
        (
            {"a.csv": csv(BASE.assign(date="2026-01-15")), "b.csv": csv(OTHER.assign(date="15.01.2026"))},
            ["a.csv", "b.csv"],
        ),
    ],
    ids=["shuffled", "some rows", "no ads", "no people", "folders", "dates written otherwise"],
)
def test_files_that_score_the_same_rows_in_any_order_are_never_pooled(saved, files, labels):
    path = saved(files)
    with pytest.raises(AmbiguousError) as asked:
        adscore.audit(path)
    assert [gap(path, **asked.value.choices[label]) for label in labels] == pytest.approx([0.4, 0])
    assert adscore.open_log(path, model_id=labels[0]).profile.rows == 1200
    assert adscore.open_log(path, **asked.value.choices["They are parts of one log"]).profile.rows > 1200


def test_two_models_that_are_cut_into_parts_in_different_ways_are_never_pooled(saved):
    parts = [rows[start : start + 300] for rows in (BASE, OTHER) for start in range(0, 1200, 300)]
    with pytest.raises(AmbiguousError, match="different models"):
        adscore.audit(saved({f"{number}.csv": csv(rows) for number, rows in enumerate(parts)}))


@pytest.mark.parametrize("lacking", [[], ["ad"], ["person"], ["ad", "person"], ["ad", "clicked"]])
def test_a_log_that_is_dealt_into_parts_at_random_is_one_log(saved, lacking):
    rows = OTHER.drop(columns=lacking)
    path = saved({f"{start}.csv": csv(rows[start : start + 150]) for start in range(0, 1200, 150)})
    assert adscore.open_log(path).profile.rows == 1200


def test_a_workbook_s_sheets_are_models_or_parts_as_the_user_says(saved):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as book:
        BASE[:400].to_excel(book, sheet_name="Jan", index=False)
        BASE[400:].to_excel(book, sheet_name="Feb", index=False)
    path = saved({"log.xlsx": file.getvalue()})
    with pytest.raises(AmbiguousError) as asked:
        adscore.open_log(path)
    rows = {
        label: adscore.open_log(path, **fields).profile.rows for label, fields in asked.value.choices.items()
    }
    assert rows == {"Jan": 400, "Feb": 800, "They are parts of one log": 1200}


def test_a_sample_finds_two_models_too(saved, monkeypatch):
    for module in ("cells", "logs.sql"):
        monkeypatch.setattr(f"adscore.data.{module}.SAMPLE_ROWS", 101)
    with pytest.raises(AmbiguousError, match="different models"):
        adscore.audit(saved({"a.csv": csv(BASE), "b.csv": csv(OTHER)}))


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.csv": csv(OTHER[:600]),
            "b.csv": csv(OTHER[600:]),
            "c.csv": csv(BASE.assign(ad="b" + BASE["ad"])),
        },
        {"a.csv": csv(BASE.assign(date="2026-01-01")), "b.csv": csv(BASE.assign(date="2026-01-02"))},
        {"wave=1/a.csv": csv(BASE), "wave=2/a.csv": csv(BASE)},
        {f"{day}.csv": csv(BASE.assign(clicked=(BASE.index % 100 == day) * 1)) for day in range(2)},
    ],
    ids=["other ads", "other days", "partitions", "other clicks"],
)
def test_the_same_people_in_several_files_are_one_log(saved, files):
    assert adscore.open_log(saved(files)).profile.rows == 2400


EXPORT = BASE.assign(category="Books", fold=NUMBER % 10)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("model", ["Golf", "Polo"]),
        ("propensity", [0.2, 0.9]),
        ("threshold", [0.05, 0.95]),
        ("threshold", [3, 3]),
    ],
)
def test_an_exported_attribute_keeps_no_role_of_its_name(saved, column, cells):
    path = saved({"log.csv": csv(EXPORT.assign(**{column: np.array(cells)[NUMBER // 30]}))})
    for schema in (None, adscore.infer_schema(path)):
        found = adscore.audit(path, column, metrics="tpr", schema=schema)
        assert dict(found[["group", "rows"]].to_numpy()) == {
            str(one): 600 * cells.count(one) for one in cells
        }
        assert found["value"].tolist() == pytest.approx([0.7] * len(found))


def test_exports_that_are_stacked_under_a_model_column_are_never_pooled(saved):
    both = pd.concat([EXPORT.assign(model="A"), EXPORT.assign(model="B", score=FAIR)])
    with pytest.raises(AmbiguousError, match="names 2 models"):
        adscore.audit(saved({"log.csv": csv(both)}))


@pytest.mark.parametrize(
    ("column", "cells", "as_role"), [("propensity", [0.5, 0.25], 23 / 30), ("threshold", [0.5, 3], 0.25)]
)
def test_a_column_that_could_describe_people_or_have_a_role_is_asked_about(saved, column, cells, as_role):
    path = saved({"log.csv": csv(BASE.assign(all=1, **{column: np.array(cells)[NUMBER % 2]}))})
    with pytest.raises(AmbiguousError, match="could describe people") as asked:
        adscore.audit(path)
    found = [
        adscore.audit(path, "all", metrics="tpr", threshold=0.5, **fields)["value"][0]
        for fields in asked.value.choices.values()
    ]
    assert found == pytest.approx([0.7, as_role])


def test_words_are_no_propensities(saved):
    path = saved({"log.csv": csv(BASE.assign(propensity=np.where(WOMEN, "high", "low")))})
    assert people_in(path, "propensity") == {"high": 30, "low": 30}


def test_a_log_without_labels(saved):
    log = adscore.open_log(saved({"log.csv": csv(BASE.drop(columns="clicked"))}))
    assert not log.has_labels
    assert adscore.audit(log, metrics="selection_rate")["value"].tolist() == [0.25, 0.45]
    with pytest.raises(InputError, match="tpr"):
        adscore.audit(log, metrics="tpr")


def test_a_weight_that_could_be_body_weight_is_asked_about(saved):
    path = saved({"log.csv": csv(BASE.assign(weight=50 + NUMBER))})
    with pytest.raises(AmbiguousError, match="could be body weight") as asked:
        adscore.open_log(path)
    body, counts, sampling = (adscore.open_log(path, **fields) for fields in asked.value.choices.values())
    weights = 50.0 + NUMBER
    assert (body.profile.rows, body.attributes) == (1200, ["gender", "other_weight"])
    assert counts.profile.rows == weights.sum()
    assert sampling.profile.rows == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_weighted_rates_cover_the_truth_where_propensities_are_known():
    """High scores are served more often, so the log overstates the selection rate of 30%. Weights undo that."""
    rng, covered, plain = np.random.default_rng(0), [], []
    for _ in range(12):  # 12 logs of 40 groups that are alike give 480 intervals
        person = np.repeat(np.arange(4000), 40)
        score = (rng.random(len(person)) < rng.beta(3, 7, 4000)[person]) * 0.8 + 0.1
        chance = np.where(score > 0.5, 0.6, rng.choice([0.1, 0.3], len(person)))
        log = pd.DataFrame({"person": person, "part_id": person % 40, "score": score, "propensity": chance})
        log = log[rng.random(len(log)) < chance]
        for found, reading in ((covered, {}), (plain, {"columns": {"propensity": ""}})):
            rates = adscore.audit(log, "part_id", threshold=0.5, metrics="selection_rate", **reading)
            found += list((rates["low"] <= 0.3) & (rates["high"] >= 0.3))
    assert 0.93 <= np.mean(covered) <= 0.98
    assert not any(plain)


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (lambda t, z: t.assign(score=z), "logits"),
        (lambda t, z: t.drop(columns="score").assign(logit=z / 10), "logits"),
        (lambda t, z: t.assign(score=z.clip(-2, 2)), "scores"),
        (lambda t, z: t.assign(score=z - 8), "scores"),
        (lambda t, z: t.assign(score=z.clip(-2, 2), rating=t.index % 5 - 2).drop(columns="clicked"), "stars"),
        (lambda t, z: t.assign(score=t["clicked"]), "decisions"),
    ],
)
def test_scores_are_logits_only_when_that_is_clear(change, kind):
    log = change(BASE, np.random.default_rng(0).normal(0, 2, len(BASE)))
    assert adscore.open_log(log).score_kind == kind
    assert adscore.open_log(log, score_kind="stars").score_kind == "stars"


def test_an_ad_in_several_categories_counts_once_in_each(saved):
    genres = np.array(["Action", "Action|Comedy", "Comedy|Drama", None])[BASE.index % 4]
    log = adscore.open_log(saved({"log.csv": csv(BASE.assign(genres=genres))}))
    rows = adscore.audit(log, within="category", metrics="selection_rate").groupby("slice")["rows"].sum()
    assert rows.to_dict() == {"Action": 600, "Comedy": 600, "Drama": 300, "unknown": 300}
    either = adscore.audit(log, metrics="selection_rate", only={"category": ["Action", "Comedy"]})
    assert either["rows"].sum() == 900
    keys = [log.key("category")]
    assert log.numbers("score", "", keys).tolist() == log.collect(keys, "")["score"].tolist()


def test_every_file_is_used_or_named(saved):
    files = {
        "log.csv": csv(BASE),
        "README.md": "# Ours",
        "costs.csv": "what,euros\nrent,5\n",
        "empty.csv": "",
    }
    notes = " ".join(adscore.open_log(saved(files)).notes)
    assert all(f"Did not use {name}: " in notes for name in ("README.md", "costs.csv", "empty.csv"))


STUDY = {
    "people.csv": csv(BASE[["person", "gender"]].drop_duplicates()),
    "ads.csv": csv(BASE[["ad"]].drop_duplicates().assign(category="Books")),
    "responses.csv": csv(BASE[["person", "ad", "clicked"]]),
}


def uploads(files):
    return [Upload(name, text.encode()) for name, text in files.items()]


def test_a_second_wave_of_responses_is_read():
    first, second = (csv(rows[["person", "ad", "clicked"]]) for rows in (BASE[:600], BASE[600:]))
    study = adscore.load_study(uploads(STUDY | {"responses.csv": first, "wave2.csv": second}))
    assert study.digest == adscore.load_study(uploads(STUDY)).digest


@pytest.mark.parametrize(
    "words",
    [
        ["person=Panelist No", "person=Panelist"],
        ["people.csv:person=Panelist No", "responses:person=Panelist"],
    ],
)
def test_each_table_has_its_own_name_for_the_person(words):
    names = {"people.csv": "Panelist No", "responses.csv": "Panelist"}
    files = STUDY | {file: STUDY[file].replace("person", name) for file, name in names.items()}
    study = adscore.load_study(uploads(files), schema=Schema.from_params({"columns": words}))
    assert study.digest == adscore.load_study(uploads(STUDY)).digest


def test_a_qualtrics_export():
    names = ["StartDate", "Status", "IPAddress", "ResponseId", *(f"bfi_{n}" for n in range(1, 11)), "Q_sex"]
    texts = ["Start Date", "Response Type", "IP Address", "Response ID", *["I see myself as…"] * 10, "Gender"]
    rows = [["2026-01-01", "IP Address", "10.0.0.1", f"R_{n}", *[1 + n % 5] * 10, "F"] for n in range(6)]
    trial = ["2026-01-01", "Survey Preview", "", "R_9", *[3] * 10, "M"]
    people = pd.DataFrame([texts, ['{"ImportId":"QID1"}'] * len(names), trial, *rows], columns=names)
    responses = "person,ad,rating\n" + "".join(f"R_{n},x,{1 + n % 5}\n" for n in range(6))
    study = adscore.load_study(
        uploads({"people.csv": csv(people), "responses.csv": responses}), {"gender": "Q_sex"}
    )
    assert (len(study.people), len(study.traits), study.attributes) == (6, 5, ["gender"])
    assert "10.0.0.1" not in study.people.to_csv()
    assert "Left out 1 row of people.csv as previews, tests or spam (first: row 4)." in study.notes
