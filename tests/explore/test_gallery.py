import numpy as np
import pytest

from adscore.explore.gallery import ad_statistics, filter_ads


def test_statistics_keep_unseen_ads(tiny):
    np.testing.assert_array_equal(
        ad_statistics(tiny)[["responses", "click_rate", "mean_rating"]],
        [[2, 0.5, 2.5], [1, 0, 2], [1, 1, 5], [0, np.nan, np.nan]],
    )


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["z", "x", "y", "toy"]),
        ({"order": "Least clicked"}, ["y", "x", "z", "toy"]),
        ({"categories": ["Cars"]}, ["x", "y"]),
        ({"search": "NEW"}, ["z", "x"]),
        ({"search": "(new cars"}, ["x"]),
        ({"search": "nan none"}, []),
    ],
)
def test_filters(tiny, filters, expected):
    assert list(filter_ads(ad_statistics(tiny), **filters)["ad"]) == expected


def test_format_filter(demo):
    assert list(filter_ads(ad_statistics(demo), ["Grocery"], ["text"])["format"]) == ["text"] * 5
