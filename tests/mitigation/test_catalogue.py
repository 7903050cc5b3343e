from dataclasses import replace

from adscore.data.study import CAPTIONS
from adscore.mitigation.catalogue import METHODS, offered


def test_each_model_is_offered_what_works_with_it():
    assert offered("logistic") == list(METHODS)
    assert offered("network") == ["smote", "reweighing", "thresholds", "debias_embeddings", "unaware"]
    assert offered("kernel") == offered("popularity") == ["reweighing", "thresholds", "unaware"]


def test_a_choice_rules_out_what_clashes_with_it():
    for name, method in METHODS.items():
        assert set(offered(chosen=[name])) == {name, *method.combines_with}
    assert set(METHODS) - set(offered(chosen=["thresholds"])) == {"equalized_odds", "predictive_parity"}


def test_debiasing_needs_text(skewed):
    mute = replace(skewed, people=skewed.people.drop(columns=list(CAPTIONS)))
    assert set(offered(study=skewed)) - set(offered(study=mute)) == {"debias_embeddings"}
