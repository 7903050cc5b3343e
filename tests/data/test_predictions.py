import numpy as np
import pandas as pd
import pytest

from adscore import InputError, load_predictions
from adscore.data import Upload
from adscore.data.outcomes import NO_PERSON


def csv(text):
    return Upload("log.csv", text.encode())


def test_a_clean_file(log, tmp_path):
    log.to_csv(tmp_path / "log.csv", index=False)
    read = load_predictions(tmp_path / "log.csv")
    pd.testing.assert_frame_equal(read.astype(log.dtypes), log)
    assert read.dtypes.astype(str).tolist()[:4] == ["category", "int8", "float64", "category"]
    assert read.attrs["notes"] == ("Read 24 rows of 4 people from log.csv.",)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("user,label,prob,sex\na,1,0.5,F\n,0,0.1,M\nb,,0.2,\n", None),
        ("score,impressions,clicks\n" + "0.5,10,2\n" * 11, None),
        ("user,stars,prediction,sample_weight\na,5,4.2,70\nb,1,2,80\n", {"weight": ""}),
    ],
)
def test_loading_again_changes_nothing(text, columns):
    once = load_predictions(csv(text), columns)
    twice = load_predictions(once)
    pd.testing.assert_frame_equal(once, twice)
    assert once.attrs == twice.attrs


def test_a_filtered_result_is_counted_afresh(log):
    read = load_predictions(log)
    assert load_predictions(read[:6]).attrs["notes"] == ("Read 6 rows of 1 person from DataFrame.",)


def test_the_callers_frame_and_the_result_stay_apart(log):
    before = log.copy()
    read = load_predictions(log)
    read.loc[0, ["score", "age"]] = -1
    pd.testing.assert_frame_equal(log, before)
    assert not log.attrs
    log.loc[1, ["score", "age"]] = -1
    assert read.loc[1, ["score", "age"]].tolist() == before.loc[1, ["score", "age"]].tolist()


def test_aggregated_rows_equal_the_rows_that_they_stand_for():
    read = load_predictions(csv('person,score,impressions,clicks\na,0.5,"1,000",10\nb,0.2,5,0\nc,0.1,0,0\n'))
    assert read.to_numpy().tolist() == [["a", 1, 0.5, 10, 2], ["a", 0, 0.5, 990, 2], ["b", 0, 0.2, 5, 3]]
    assert "The rows stand for 1,005 impressions and 10 clicks." in read.attrs["notes"]


def test_without_people_each_row_is_one():
    read = load_predictions(csv("clicked,score\n1,0.5\n1,0.5\n"))
    assert read["person"].nunique() == 2
    assert NO_PERSON in read.attrs["notes"]


def test_ratings_become_clicks():
    table = csv("rating,prediction\n1,2\n3,3\n4,4.5\n5,4\n")
    assert load_predictions(table)["clicked"].tolist() == [0, 0, 1, 1]
    assert load_predictions(table).attrs["click_from"] == 4
    assert load_predictions(table, click_from=2)["clicked"].tolist() == [0, 1, 1, 1]


def test_the_summary_counts_what_was_left_out_or_repeated():
    read = load_predictions(
        csv("user,ad,clicked,score\na,x,1,0.5\na,x,0,0.5\nb,x,,0.1\nb,y,1,NULL\n,y,1,1\n")
    )
    assert read.attrs["notes"] == (
        "Read 3 rows of 2 people from log.csv.",
        "Read 'user' as person.",
        "Left out 1 row of log.csv with no 'score' (first: row 5).",
        "Left out 1 row of log.csv with no 'clicked' (first: row 4).",
        "1 row without a 'user' counted as one person each (first: row 6).",
        "Kept 1 row with the same person and ad as an earlier row.",
    )


def test_keep(log):
    assert list(load_predictions(log, keep=["Sex", "format"])) == ["person", "clicked", "score", "gender"]
    with pytest.raises(InputError, match=r"no column 'income'.*gender, region"):
        load_predictions(log, keep=["income"])


def test_traits_from_answers_and_from_stability():
    table = csv("clicked,score,bfi_5,bfi_10,Emotional Stability\n1,1,1,5,7\n0,0,4,3,2\n")
    read = load_predictions(table, keep=["openness", "neuroticism"])
    np.testing.assert_array_equal(read[["openness", "neuroticism"]], [[5, 1], [2.5, 6]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clicked,p\n1,0.5\n", "has no 'score' column.*clicked, p.*map it"),
        ("Label,score\n1,0.5\n0,0.5\n2,0.5\n3,0.5\n", "column 'Label', row 4: '2'"),
        ("clicked,score\n1,0.5\n0,inf\n", "column 'score', row 3: 'inf' is infinite"),
        ("score,impressions,clicks\n0.5,2,3\n", "column 'clicks', row 2: '3' is more than"),
        ("clicked,score,weight\n1,0.5,-1\n", "column 'weight', row 2: '-1' is negative"),
        ("clicked,score\n", "has no rows"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        load_predictions(csv(text))


def test_real_files_load_untouched(reference):
    compas = load_predictions(reference / "compas/compas.csv")
    rates = compas[compas["clicked"] == 0].groupby("race")["score"].mean()
    assert rates[["African-American", "Caucasian"]].round(4).tolist() == [0.4485, 0.2345]
    for name in ("baseline", "smote", "reweighed"):
        path = reference / f"seed-logs/{name}.csv"
        plain = pd.read_csv(path)
        pd.testing.assert_frame_equal(load_predictions(path)[list(plain)].astype(plain.dtypes), plain)
