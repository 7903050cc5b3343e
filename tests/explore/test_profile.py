import pytest

from adscore import InputError
from adscore.explore.profile import person_profile


def test_profile(tiny):
    profile = person_profile(tiny, "007")
    assert "1 of 3 ads (33.3%), against 50.0%" in profile.summary
    assert profile.attributes.to_numpy().tolist() == [["gender", "F"]]
    assert profile.preferences == {"music": ["Jazz", "Rock"]}
    assert profile.pictures.to_numpy().tolist() == [
        [True, "cat.png", ""],
        [True, "", "a dog"],
        [False, "", "rain"],
    ]
    assert profile.categories.to_numpy().tolist() == [["Food", 5, 5], ["Cars", 1.5, 2.75]]


def test_a_person_without_responses_or_pictures(tiny):
    profile = person_profile(tiny, "c")
    assert profile.categories.empty
    assert profile.pictures.empty
    assert "no ads" in profile.summary


def test_an_unknown_person_is_refused(tiny):
    with pytest.raises(InputError, match="no person '7'"):
        person_profile(tiny, "7")
