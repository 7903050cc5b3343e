import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from adscore import InputError
from adscore.explore.dataset import group_counts, response_distribution, response_matrix, summary


def test_summary(tiny):
    assert summary(tiny) == (
        "2 of 3 people gave 4 ratings to 4 ads in 3 categories, and 50.0% of them count as clicks (4 or more)."
    )


def test_group_counts_keep_people_without_a_value(tiny):
    table = group_counts(tiny, "gender")
    assert table.to_numpy().tolist() == [["F", 2, 2 / 3, 3, 1 / 3], ["unknown", 1, 1 / 3, 1, 1.0]]


@pytest.mark.parametrize("by", ["category", "format"])
def test_distribution_agrees_with_a_crosstab(demo, by):
    rows = demo.responses.merge(demo.ads)
    table = response_distribution(demo, by)
    expected = pd.crosstab(rows[by], rows["rating"], normalize="index")
    np.testing.assert_allclose(table.pivot(index="slice", columns="response", values="share"), expected)
    assert table["mean"].iloc[0] == pytest.approx(rows.groupby(by)["rating"].mean().max())


def test_distribution_of_clicks(tiny):
    table = response_distribution(replace(tiny, responses=tiny.responses.drop(columns="rating")))
    assert table[["slice", "response", "count"]].to_numpy().tolist() == [
        ["Food", "not clicked", 0],
        ["Food", "clicked", 1],
        ["Cars", "not clicked", 2],
        ["Cars", "clicked", 1],
    ]
    with pytest.raises(InputError, match="no `format` column"):
        response_distribution(tiny, "format")


def test_fine_ratings_are_counted_in_ranges(demo):
    fine = demo.responses.assign(rating=np.linspace(0, 100, len(demo.responses)))
    counts = response_distribution(replace(demo, responses=fine)).groupby("response")["count"].sum()
    assert counts["0 to 10"] == counts["90 to 100"] == len(fine) / 10


def test_matrix_leaves_unanswered_cells_empty(tiny):
    matrix = response_matrix(tiny)
    assert (list(matrix.index), list(matrix.columns)) == (["b", "007"], ["Food", "Cars"])
    np.testing.assert_array_equal(matrix, [[np.nan, 4], [5, 1.5]])


def test_a_bounded_matrix_spans_keenest_to_least_keen(demo):
    whole, part = response_matrix(demo), response_matrix(demo, max_people=7)
    assert list(part.index[[0, 6]]) == list(whole.index[[0, -1]])
    assert response_matrix(demo, 7, 3).shape == (7, 3)


def test_the_first_page_needs_no_slow_import():
    code = (
        "import sys, adscore; from adscore.explore import correlations, dataset, gallery, profile, traits;"
        "correlations.trait_correlations(adscore.demo_study());"
        "print([name for name in ('sklearn', 'scipy.stats', 'PIL') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
