from dataclasses import replace

import pytest

import adscore
from adscore.features.sources import FEATURE_GROUPS, available_groups, choose_sources

STUDY = adscore.demo_study(6, ads=5)


def test_groups_follow_the_columns():
    assert available_groups(STUDY) == list(FEATURE_GROUPS)
    bare = replace(STUDY, people=STUDY.people[["person"]], ads=STUDY.ads[["ad", "category"]], preferences=())
    assert available_groups(bare) == ["category"]


def test_questionnaire_answers_leave_with_the_traits():
    names = {source.name for source in choose_sources(STUDY, set(FEATURE_GROUPS) - {"personality"}, ())}
    assert not names & {*STUDY.traits, "bfi_1", "person", "liked_pictures"}


def test_a_dropped_attribute_leaves_in_every_form():
    assert sum(source.name == "age" for source in choose_sources(STUDY, None, ())) == 2
    assert not any(source.name == "age" for source in choose_sources(STUDY, None, ["age"]))


def test_annotations_are_used_as_they_are():
    study = replace(
        STUDY,
        people=STUDY.people.assign(liked_labels="cat | dog"),
        ads=STUDY.ads.assign(faces=1, objects="cup", racy="UNLIKELY"),
    )
    kinds = {source.name: source.kind for source in choose_sources(study, ["content", "pictures"], ())}
    expected = {"liked_labels": "list", "faces": "number", "objects": "list", "racy": "onehot"}
    assert kinds.items() >= expected.items()


@pytest.mark.parametrize(("features", "drop"), [(["mood"], ()), (None, ["mood"])])
def test_unknown_names_are_refused(features, drop):
    with pytest.raises(adscore.InputError, match=r"'mood'.*Choose from"):
        choose_sources(STUDY, features, drop)
