import numpy as np
import pandas as pd
import pytest

from adscore.features.block import STRANGER, Block
from adscore.features.encode import MAX_VALUES, Encoder, parse
from adscore.features.sources import FeatureSource


def encoded(cells, kind, train, name="x"):
    parsed = parse(pd.DataFrame({name: cells}), [FeatureSource("demographics", name, kind)], "words")
    block = Encoder(parsed, np.array(train))(parsed, np.arange(len(cells)))
    return pd.DataFrame(block.values, columns=block.names).to_dict("list")


def test_numbers_are_standardised_by_the_training_rows():
    assert encoded([1, 3, 4, None, 1000], "number", [0, 1]) == {"x": [-1, 1, 2, 0, 4]}


@pytest.mark.parametrize("cells", [[2, 2, 5], [np.nan, np.nan, 5]])
def test_a_number_that_never_varies_in_training_gives_no_column(cells):
    assert encoded(cells, "number", [0, 1]) == {}


def test_values_need_two_training_people():
    cells = ["F", "F", "M", "M", None]
    assert encoded(cells, "onehot", [0, 1, 2]) == {"x: F": [1, 1, 0, 0, 0]}


def test_lists_give_items_and_lengths():
    cells = ["Jazz | Rock | Folk", "Jazz", "Rock | Pop | Rock", None]
    assert encoded(cells, "list", [0, 1, 2]) == {"x: Jazz": [1, 1, 0, 0], "x: Rock": [1, 0, 1, 0]}
    assert encoded(cells, "count", [0, 1])["number of x listed"] == pytest.approx([1, -1, 1, 0])


def test_age_gets_its_bands():
    assert encoded([20, 18, 21, 40, 41], "onehot", range(5), "age") == {
        "age: 21–40": [0, 0, 1, 1, 0],
        "age: ≤ 20": [1, 1, 0, 0, 0],
    }


def test_a_column_of_many_values_keeps_the_commonest():
    cells = [f"v{number}" for number in range(100)] * 2 + ["v99"]
    columns = encoded(cells, "onehot", range(len(cells)))
    assert len(columns) == MAX_VALUES
    assert "x: v99" in columns


def test_strangers_are_never_found():
    block = Block(np.empty((4, 0)), (), np.array([7, STRANGER, 2, 9]))
    assert block.positions_in(np.array([2, STRANGER, 7])).tolist() == [2, -1, 0, -1]
