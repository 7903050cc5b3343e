import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adscore.data import values
from adscore.errors import InputError

NAN = np.nan


def cells(*texts):
    return pd.Series(texts, pd.RangeIndex(2, len(texts) + 2, name="row"), dtype="str")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["0.5", "1e-3", "NULL", "", "NA"], [0.5, 0.001, NAN, NAN, NAN]),
        (["0,5", "1,234"], [0.5, 1.234]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1\u00a0234,5", "−2"], [1234.5, -2]),
        (["29%", "36,29 %"], [0.29, 0.3629]),
        (["TRUE", "no"], [1, 0]),
        (["０．５"], [0.5]),
    ],
)
def test_numbers(written, meant):
    np.testing.assert_array_equal(values.numbers(cells(*written), "c", "f"), meant)


@pytest.mark.parametrize(
    "written", [["1,234", "12"], ["1.234", "12"], ["1234.0", "12.0"], ["1234.000", "12.000"]]
)
def test_counts(written):
    assert values.counts(cells(*written), "c", "f").tolist() == [1234, 12]


@pytest.mark.parametrize(
    "written", [["Yes", " no"], ["TRUE", "false"], ["1.0", "0,0"], ["1", "-1"], ["y", "0"]]
)
def test_labels(written):
    np.testing.assert_array_equal(values.labels(cells(*written, "n/a"), "c", "f"), [1, 0, NAN])


@pytest.mark.parametrize(
    ("reader", "written", "problem"),
    [
        (values.labels, ["1", "2", "0"], "'2' is not a click label"),
        (values.labels, ["yes", "maybe"], "'maybe' is not a click label"),
        (values.labels, ["1", "-1", "0"], "'-1' is not a click label"),
        (values.numbers, ["1", "-inf"], "'-inf' is infinite"),
        (values.numbers, ["0.5", "high"], "'high' is not a number"),
        (values.numbers, ["1", "1,234"], "'1,234' could have a decimal comma"),
        (values.counts, ["1", "-3"], "'-3' is not a count"),
    ],
)
def test_refusals_name_the_first_row(reader, written, problem):
    with pytest.raises(InputError, match=f"log.csv, column 'c', row 3: {problem}"):
        reader(cells(*written), "c", "log.csv")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["F", " f", "F ", "M", "NA", "null"], ["F", "F", "F", "M", None, None]),
        (["NA", "EU", "None"], ["NA", "EU", "None"]),
        (["Toys &amp;  games\u200e", "R&D", "a&notes;"], ["Toys & games", "R&D", "a&notes;"]),
        (["Cafe\u0301", "Café"], ["Café", "Café"]),
        (["007", "7"], ["007", "7"]),
        (["19", "35,5", "NULL"], [19, 35.5, None]),
        (["25-34", "18-24"], ["25-34", "18-24"]),
        (["$50,000", "$950"], [50000, 950]),
    ],
)
def test_attribute(written, meant):
    assert [None if pd.isna(value) else value for value in values.attribute(cells(*written))] == meant


@given(st.lists(st.sampled_from(["Italy", "ITALY", "italy ", "UK", "uk", "", "NA"]), min_size=1))
def test_spelling_depends_on_neither_row_order_nor_reading_distinct_values_alone(texts):
    forward = values.attribute(cells(*texts)).astype("str")
    assert forward.tolist()[::-1] == values.attribute(cells(*texts[::-1])).astype("str").tolist()
    distinct = cells(*texts).value_counts()
    alone = values.attribute(distinct.index.to_series(), distinct.to_numpy()).astype("str")
    assert alone[texts].tolist() == forward.tolist()


def test_ids():
    assert values.ids(cells("007", " 7", "P1", "p1", "P1")).tolist() == ["007", "7", "P1", "P1", "P1"]
    assert values.ids(cells("aB3", "Ab3")).tolist() == ["aB3", "Ab3"]
    assert values.ids(pd.Series([7.0, NAN])).cat.categories.tolist() == ["7"]
    assert values.ids(pd.Series([2**60, 2**60 + 1])).nunique() == 2


def test_a_word_among_ages_is_refused():
    with pytest.raises(InputError, match="row 8: 'thirty' is not a number"):
        values.described("age", cells(*map(str, range(20, 26)), "thirty"), "Age", "f")
