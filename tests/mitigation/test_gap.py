"""The sentence on what happened to one gap."""

import pytest

from adscore.fairness import METRICS
from adscore.mitigation.gap import GapChange


@pytest.mark.parametrize(
    ("before", "after", "interval", "p", "told"),
    [
        (0.1, 0.01, (-0.1, -0.08), 0.001, "narrows from 10.0 to 1.0 points"),
        (0.1, -0.02, (-0.13, -0.11), 0.001, "narrows from 10.0 to 2.0 points, on the other side"),
        (0.1, 0.15, (0.03, 0.07), 0.99, "widens from 10.0 to 15.0 points"),
        (0.1, 0.1, (0, 0), 1, "stays at 10.0 points"),
        (0.2891, 0.2889, (-0.01, 0.01), 0.5, "stays at about 28.9 points"),
        (0.1, 0.08, (-0.05, 0.01), 0.1, "goes from 10.0 to 8.0 points, which may be chance"),
        (0.0001, -0.002, (-0.01, 0.01), 0.5, "goes from 0.0 to 0.2 points, which may be chance"),
        (
            *(0.05, 0.004, (-0.053, -0.035), 0.3),
            "goes from 5.0 to 0.4 points, but the gap itself is too uncertain to call that a narrowing",
        ),
    ],
)
def test_the_headline_says_only_what_is_shown(before, after, interval, p, told):
    values = (0.5, 0.5 + before), (0.55, 0.55 + after)
    gap = GapChange(
        METRICS["tpr"], "gender", "all", [], ("F", "M"), *values, before, after, *interval, p, False, False
    )
    assert gap.told()[0] == f"The gap in wanted ads shown {told}."
