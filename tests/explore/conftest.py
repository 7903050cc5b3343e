import numpy as np
import pandas as pd
import pytest

from adscore import Study, demo_study


@pytest.fixture(scope="module")
def demo():
    return demo_study()


@pytest.fixture
def tiny():
    """Small enough to check by hand: 007 and b respond, c does not, and nobody sees the toy."""
    people = pd.DataFrame(
        {
            "person": ["007", "b", "c"],
            "gender": ["F", None, "F"],
            "music": ["Jazz | Rock", None, "Pop"],
            "openness": [2.0, 4.0, np.nan],
            "liked_pictures": ["cat.png | lost.png", None, None],
            "liked_captions": [" | a dog", None, None],
            "disliked_captions": ["rain", None, None],
        }
    )
    ads = pd.DataFrame(
        {
            "ad": ["x", "y", "z", "toy"],
            "category": ["Cars", "Cars", "Food", "Toys"],
            "text": ["Fast (new) car", None, "New bread", "Kite"],
        }
    )
    responses = pd.DataFrame(
        {
            "person": ["007", "007", "007", "b"],
            "ad": ["x", "y", "z", "x"],
            "rating": [1.0, 2, 5, 4],
            "clicked": [0, 0, 1, 1],
        }
    )
    return Study(people, ads, responses, preferences=("music",), click_from=4, images={"cat.png": b""})
