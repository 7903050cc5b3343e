"""Size and engine decide only how bytes become a table. What it means is the same in memory, in files and on Spark."""

import gc
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import adscore
from adscore.data.logs.frame import FrameLog

COUNTS = ["group", "slice", "metric", "people", "reference", "verdict"]
ESTIMATES = ["rows", "value", "gap", "threshold"]
ENDS = ["low", "high", "gap_low", "gap_high"]
HOSTILE = 'x"; DROP TABLE log; -- {source} $p0'


def notes_of(log):
    """The notes without the names of files and rows, which differ with the source."""
    return [re.sub(r" \(first: [^)]*\)", "", note.replace(log.name, "the log")) for note in log.notes]


def assert_same(source, table, tolerance=1e-9, reading=None, **options):
    """`tolerance` is how far the ends of intervals may differ, as a share of the interval's width."""
    logs = [adscore.open_log(one, **(reading or {})) for one in (source, table)]
    found, expected = (adscore.audit(log, **options) for log in logs)
    assert notes_of(logs[0]) == notes_of(logs[1])
    assert (logs[0].describes, logs[0].score_kind) == (logs[1].describes, logs[1].score_kind)
    assert found.answer.verdict == expected.answer.verdict
    assert found[COUNTS].to_numpy().tolist() == expected[COUNTS].to_numpy().tolist()
    np.testing.assert_allclose(found[ESTIMATES].astype(float), expected[ESTIMATES].astype(float), atol=1e-9)
    widths = np.repeat(
        [expected["high"] - expected["low"], expected["gap_high"] - expected["gap_low"]], 2, 0
    ).T
    assert not (np.abs(found[ENDS].to_numpy() - expected[ENDS].to_numpy()) > tolerance * widths + 1e-9).any()


def in_parts(folder, table, suffix, **options):
    folder.mkdir(exist_ok=True)
    for index in range(3):
        part, path = table.iloc[index::3], folder / f"part-{index}.{suffix}"
        if suffix == "parquet":
            part.to_parquet(path, index=False)
        else:
            part[np.roll(part.columns, index and 1)].to_csv(path, index=False, **options)
    (folder / "_SUCCESS").touch()
    return folder


def number_of(log):
    return log["person"].str.extract(r"(\d+)")[0].astype(float).fillna(0).astype(int)


CHANGES = {
    "worded labels": lambda t: t.assign(clicked=t["clicked"].map({0: "no", 1: "Yes"})),
    "untidy genders": lambda t: t.assign(
        gender=t["gender"].mask(t.index % 7 == 0, t["gender"].str.lower() + " ").mask(number_of(t) < 6)
    ),
    "missing scores": lambda t: t.assign(score=t["score"].mask(t.index % 50 == 0)),
    "untidy ids": lambda t: t.assign(
        person=t["person"]
        .mask(t.index % 3 == 0, t["person"].str.upper() + "\u200e ")
        .mask(t.index % 97 == 0, "NA")
    ),
    "codes": lambda t: t.assign(age=t["age"].mask(number_of(t) % 9 == 0, -99), zone=number_of(t) % 12),
    "traits": lambda t: t.assign(emotionalStability=1 + number_of(t) % 13 / 2),
    "context": lambda t: t.assign(device=np.where(t.index % 3, "phone", "desk"), y_pred=t.index % 2),
    "genres": lambda t: t.assign(category=t["category"] + np.where(t["ad"].str[-1] < "4", "|Sale", "")),
    "times": lambda t: t.assign(timestamp=1_767_225_600 + t.index % 40 * 86_399),
    "propensities": lambda t: t.assign(propensity=0.1 + t.index % 4 / 5),
    "thresholds": lambda t: t.assign(threshold=np.where(number_of(t) % 2, 0.4, 0.55)),
    "hostile names": lambda t: t.assign(**{HOSTILE: t["region"] + "'); {0} --"}),
}
OTHER_NAMES = {"person": "User ID", "clicked": "y_true", "score": "probability"}


def changed(log, names):
    for name in (name for name in CHANGES if name in names):
        log = CHANGES[name](log)
    return log.rename(columns=OTHER_NAMES)


@pytest.fixture(scope="module")
def spark():
    """A local Spark, or None where the spark extra is not installed."""
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        yield None
        return
    builder = SparkSession.builder.master("local[2]").config("spark.sql.shuffle.partitions", 1)
    quick = dict.fromkeys(("ui.enabled", "sql.adaptive.enabled", "sql.codegen.wholeStage"), "false")
    local = dict.fromkeys(("driver.host", "driver.bindAddress"), "127.0.0.1")
    for name, value in (quick | local | {"sql.codegen.factoryMode": "NO_CODEGEN"}).items():
        builder = builder.config(f"spark.{name}", value)
    with builder.getOrCreate() as session:
        yield session


@pytest.mark.slow
@settings(max_examples=4)
@given(st.sets(st.sampled_from(list(CHANGES))), st.sampled_from([60, 4500]), st.sampled_from([",", ";"]))
def test_one_table_reads_the_same_from_every_source(
    tmp_path_factory, make_log, streaming, spark, left, people, mark
):
    """Each example has all the CHANGES but those `left`. Up to 2,000 people, intervals are equal. Past that, people
    are pooled in buckets, which each engine fills in its own way, and their ends agree to a tenth of their width.
    """
    table = changed(make_log(people, 20 if people < 100 else 4), CHANGES.keys() - left).round(6)
    folder, tolerance = tmp_path_factory.mktemp("log"), 1e-9 if people < 100 else 0.1
    table.to_csv(folder / "log.csv", index=False, sep=mark)
    table.to_parquet(folder / "log [1].parquet")
    paths = [
        folder / "log.csv",
        in_parts(folder / "parts", table, "csv.gz", sep=mark),
        folder / "log [1].parquet",
    ]
    options = {
        "by": "gender",
        "within": "category",
        "metrics": ["tpr", "selection_rate"],
        "tolerance": tolerance,
    }
    for path in paths:
        assert_same(path, table, **options)
        with streaming():
            assert not isinstance(adscore.open_log(path), FrameLog)
            assert_same(path, table, **options)
    if spark and not left:  # Spark takes seconds a query, so it gets the one example that has everything.
        table.to_parquet(folder / "spark.parquet")
        assert_same(spark.read.parquet(str(folder / "spark.parquet")), table, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"by": ["gender", "age"], "metrics": ["tpr", "auc"]},
        {"by": "neuroticism", "within": "week"},
        {"by": HOSTILE, "only": {"device": "phone"}},
        {"by": "zone", "within": "category", "metrics": "pairwise_accuracy"},
    ],
)
def test_every_question_has_the_same_answer_when_streamed(tmp_path, make_log, streamed, options):
    table = changed(make_log(80, 20), CHANGES)
    assert_same(in_parts(tmp_path, table, "parquet"), table, **options)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.drop(columns="person"),
        lambda t: t.assign(person=number_of(t).mask(t.index % 9 == 0)),
        lambda t: t.assign(
            person=t["person"].mask(t.index % 2 == 0, "P" + t["person"].str[1:]).mask(t.index == 9, "aB3")
        ),
        lambda t: t.assign(weight=t.index % 3),
        lambda t: t.assign(impressions=t.index % 4 + t["clicked"], sample_weight=1 + t.index % 2).rename(
            columns={"clicked": "clicks"}
        ),
        lambda t: t.assign(rating=1 + t.index % 5, score=1 + 4 * t["score"]).drop(columns="clicked"),
        lambda t: t.assign(score=(t["score"] / 50).astype("float32"), clicked=t["clicked"] == 1),
        lambda t: t.drop(columns="clicked"),
    ],
)
def test_every_shape_of_log_streams(tmp_path, make_log, streamed, change):
    log = change(make_log())
    assert_same(
        in_parts(tmp_path, log, "parquet"),
        log,
        tolerance=1e-9 if "person" in log else 0.1,
        metrics="selection_rate",
    )


@pytest.mark.parametrize(
    "write",
    [
        lambda text: ("May campaign\n\n" + text + "\nTotal,,12\nSource: our own log\n").encode(),
        lambda text: (text + text).encode(),
        lambda text: text.replace("\n", "\r\n", 700).replace("\n", "\n\n", 900).encode(),
        lambda text: (
            text.replace("west", "Запад и Север").replace(",", ";").replace(".", ",").encode("cp1251")
        ),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace(",west\n", "\n").replace("\n", ",\n", 600).encode(),
        lambda text: text.replace("west", '"we\nst, ""x"""').replace("north", "'=1+1").encode(),
    ],
    ids=["title and totals", "two headers", "line ends", "cp1251", "utf-16", "uneven rows", "quotes"],
)
def test_a_large_text_file_is_read_as_a_small_one(tmp_path, make_log, streaming, write):
    log = make_log(60, 20)[["person", "gender", "clicked", "score", "region"]].round(4)
    (path := tmp_path / "log.csv").write_bytes(write(log.to_csv(index=False, lineterminator="\n")))
    small = adscore.open_log(path)
    with streaming():
        assert_same(path, small, by="region")
        assert adscore.open_log(path).notes == small.notes


def test_parquet_files_of_differing_types_and_columns_lose_nothing(tmp_path, make_log, either_way):
    log = make_log()
    first = (
        log.head(100).assign(score=1, gender=None).drop(columns="region").rename(columns={"person": "UID"})
    )
    first.to_parquet(tmp_path / "0.parquet")
    log.iloc[100:].to_parquet(tmp_path / "1.parquet")
    whole = pd.concat([first.rename(columns={"UID": "person"}), log.iloc[100:]])
    found, expected = (
        adscore.audit(source, threshold=0.3)[COUNTS + ESTIMATES] for source in (tmp_path, whole)
    )
    pd.testing.assert_frame_equal(found, expected)
    assert "'region' is empty in the rows of 0.parquet." in adscore.open_log(tmp_path).notes


def test_only_the_folders_within_a_log_give_columns(tmp_path, make_log, either_way):
    make_log().to_parquet(folder := tmp_path / "region=above" / "log", partition_cols=["gender"], index=False)
    assert_same(folder, make_log(), by=["gender", "region"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("p9,F,maybe,0.5", "row 602: 'maybe'"),
        ("p9,F,1,inf", "row 602: 'inf'"),
        ("p9,F,1,high", "row 602: 'high'"),
        ("p9,F,1,0.5,extra", "(row 602|rows) .*more cells"),
        ('p9,"F,1,0.5\np8,M,1,0.5\np7,F",1,0.5', "row 602: a quote that is not closed swallows 2 rows"),
    ],
)
def test_a_malformed_row_is_an_error_that_names_it(tmp_path, either_way, line, message):
    rows = "p1,F,1,0.9\np2,M,0,0.1\n" * 300
    (tmp_path / "log.csv").write_text(f"person,gender,clicked,score\n{rows}{line}\n{rows}")
    with pytest.raises(adscore.InputError, match=message):
        adscore.audit(tmp_path)


def test_an_error_in_a_folder_names_the_file(tmp_path, folder_of, either_way):
    folder_of(tmp_path, {"a.csv": "clicked,score\n1,0.5\n", "b.csv": "clicked,score\n0,0.1\n1,high\n"})
    with pytest.raises(adscore.InputError, match=r"row 3 of b\.csv: 'high'"):
        adscore.open_log(tmp_path)


def test_ranks_are_refused_by_name_past_their_limit(tmp_path, make_log, streamed, monkeypatch):
    monkeypatch.setattr("adscore.data.logs.files.MOST_RANKED", 100)
    with pytest.raises(adscore.InputError, match="pairwise_accuracy"):
        adscore.audit(in_parts(tmp_path, make_log(), "parquet"), metrics=["tpr", "pairwise_accuracy"])


def test_a_streamed_scan_finds_the_same_gaps(tmp_path, make_log, streamed):
    log, order = make_log(2500, 4), ["attribute", "group", "slice", "metric"]
    sources = log, in_parts(tmp_path, log, "parquet")
    whole, parts = (adscore.scan(one).set_index(order).sort_index()[["people", "gap"]] for one in sources)
    pd.testing.assert_frame_equal(parts, whole)


def test_spark_reads_vectors_skips_maps_and_joins(spark, make_log):
    if spark is None:
        pytest.skip("the spark extra is not installed")
    from pyspark.ml.functions import array_to_vector
    from pyspark.sql import functions

    log = make_log(40, 10)[["person", "gender", "clicked", "score"]]
    frame = spark.createDataFrame(log.drop(columns="gender"))
    frame = frame.withColumn("tags", functions.create_map(functions.lit("a"), "clicked"))

    def with_vector(*classes):
        return frame.withColumn("probability", array_to_vector(functions.array(*classes))).drop("score")

    tables = [with_vector(1 - frame["score"], "score"), log[["person", "gender"]]]
    opened = adscore.open_log(tables, keep=["gender"])
    found, expected = (adscore.audit(source, metrics="tpr") for source in (opened, log))
    assert found[["people", "value"]].to_dict() == expected[["people", "value"]].to_dict()
    assert any("maps or structures: tags" in note for note in opened.notes)
    with pytest.raises(adscore.InputError, match="auc"):
        adscore.audit(opened, metrics=["auc"])
    with pytest.raises(adscore.InputError, match="'probability' is a vector of 3 classes"):
        adscore.open_log(with_vector("score", "score", "score"))


@pytest.mark.filterwarnings("error")
def test_the_copy_of_a_csv_goes_quietly_with_its_log(tmp_path, make_log, streamed, monkeypatch):
    make_log().to_csv(tmp_path / "log.csv", index=False)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    log = adscore.open_log(tmp_path / "log.csv")
    assert list(scratch.rglob("*.parquet"))
    del log
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_column_that_varies_only_after_the_first_rows_describes_no_people(
    tmp_path, make_log, streamed, monkeypatch
):
    for module in ("log", "sql"):
        monkeypatch.setattr(f"adscore.data.logs.{module}.FIRST_ROWS", 50)
    log = make_log(60, 20)
    log = log.assign(early=log.index % 2, late=log["region"].mask(log.index == len(log) - 1, "moved"))
    log.to_parquet(tmp_path / "log.parquet")
    for source in (log, tmp_path / "log.parquet"):
        describes = adscore.open_log(source).describes
        assert [describes[name] for name in ("region", "early", "late")] == ["people", "context", "context"]


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t,
        lambda t: t.assign(gender=t["gender"].mask(t.index % 11 == 0, "X")),
        lambda t: t.assign(person=t["person"].mask(t.index % 3 == 0, t["person"].str.upper() + " ")),
        lambda t: t.assign(
            person=t["person"].mask(t.index % 50 == 0), score=t["score"].mask(t.index % 9 == 0)
        ),
        lambda t: t.assign(propensity=0.1 + t.index % 4 / 7),
        CHANGES["worded labels"],
        lambda t: t.assign(impressions=t.index % 4 + t["clicked"]).rename(columns={"clicked": "clicks"}),
        lambda t: t.drop(columns="clicked"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"threshold": 0.3, "only": {"region": "north"}}])
def test_a_question_that_is_counted_in_the_pass_by_person_has_the_same_answer(
    tmp_path, make_log, streaming, change, options
):
    log = change(make_log(60, 20).round(6))
    log.to_csv(path := tmp_path / "log.csv", index=False)
    metrics = ["selection_rate", *(["tpr", "fpr"] if {"clicked", "clicks"} & set(log) else [])]
    expected = adscore.audit(path, metrics=metrics, **options)
    with streaming():
        found = adscore.audit(path, metrics=metrics, **options)
    columns = [*COUNTS, *ESTIMATES, *ENDS]
    pd.testing.assert_frame_equal(found[columns], expected[columns], check_dtype=False)
    assert found.answer.notes == expected.answer.notes


@pytest.mark.parametrize("passes", [1, 3])
@pytest.mark.parametrize("moves", [False, True])
def test_a_streamed_log_counts_each_categorys_people_exactly(
    tmp_path, make_log, streamed, monkeypatch, passes, moves
):
    log = CHANGES["genres"](make_log(4500, 3))
    log["gender"] = log["gender"].mask(moves & (log.index % 11 == 0), "X")
    log["category"] = log["category"].mask(log.index % 13 == 0, log["category"].str.upper())
    log.to_parquet(path := tmp_path / "log.parquet")
    monkeypatch.setattr("adscore.data.logs.files.MOST_SPILLED", len(log) // passes + 1)
    monkeypatch.setattr("adscore.data.logs.files.MOST_GROUPED_BYTES", 1)
    monkeypatch.setattr("adscore.fairness.counts.FEW_LINES", 0)
    found = adscore.audit(path, within="category", metrics="selection_rate")
    rows = log.assign(category=log["category"].str.lower().str.split("|")).explode("category")
    expected = rows.groupby(["gender", "category"])["person"].nunique()
    assert found.set_index(["group", found["slice"].str.lower()])["people"].to_dict() == expected.to_dict()
    assert "of 4,500 people" in found.answer.notes[0]


def test_a_log_in_memory_has_the_totals_that_its_query_gives(make_log):
    for table in (make_log(), make_log().assign(sample_weight=lambda t: 0.5 + t.index % 3)):
        log = adscore.open_log(table)
        assert vars(log.profile) == pytest.approx(vars(adscore.Log.profile.func(log)))


def test_two_spark_frames_that_score_the_same_rows_are_never_pooled(spark, make_log):
    if spark is None:
        pytest.skip("the spark extra is not installed")
    log = make_log(20, 10)[["person", "ad", "clicked", "score"]]
    with pytest.raises(adscore.AmbiguousError, match="different models"):
        adscore.open_log([spark.createDataFrame(rows) for rows in (log, log[::-1].assign(score=0.5))])
