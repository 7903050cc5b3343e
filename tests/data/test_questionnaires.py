"""Traits from answers: the keys, the scales, and codes for no answer."""

import json

import numpy as np
import pandas as pd
import pytest

from adscore import (
    AmbiguousError,
    InputError,
    Schema,
    audit,
    load_predictions,
    load_study,
    predict,
    write_study,
)
from adscore.data import load_people
from adscore.data.columns import TRAITS
from adscore.data.questionnaires import QUESTIONNAIRES, checked_questionnaire, is_item, item_names
from adscore.data.scales import add_traits
from adscore.explore import trait_reliability

NAN = np.nan
NEUTRAL = "Neither agree nor disagree"
# Written another way than the package's keys: the items take the traits in turn, and these are reversed.
TURNS = ["extraversion", "agreeableness", "conscientiousness", "neuroticism", "openness"]
REVERSED = {
    "bfi10": (10, "1 3 4 5 7"),
    "tipi": (10, "2 6 8 9 10"),
    "mini_ipip": (20, "6 7 8 9 10 15 16 17 18 19 20"),
    "bfi44": (44, "2 6 8 9 12 18 21 23 24 27 31 34 35 37 41 43"),
    "ipip50": (50, "2 6 8 9 10 12 16 18 19 20 22 26 28 30 32 36 38 46"),
    "bfi2": (60, "3 4 5 8 9 11 12 16 17 22 23 24 25 26 28 29 30 31 36 37 42 44 45 47 48 49 50 51 55 58"),
}


def random_answers(stem, items, top=5, people=40):
    answers = np.random.default_rng(0).integers(1, top + 1, (people, items))
    return pd.DataFrame(answers, columns=[f"{stem}{number}" for number in range(1, items + 1)])


def by_hand(answers, name):
    top, reverse = QUESTIONNAIRES[name].scale[1], REVERSED[name][1].split()
    parts = {trait: [] for trait in TRAITS}
    for number, column in enumerate(answers, 1):
        trait = "openness" if name == "bfi44" and number in (41, 44) else TURNS[(number - 1) % 5]
        parts[trait].append(top + 1 - answers[column] if str(number) in reverse else answers[column])
    return np.transpose([np.mean(columns, axis=0) for columns in parts.values()])


def scored(answers, questionnaire=None, **options):
    names = item_names(answers.columns, checked_questionnaire(questionnaire))
    return add_traits(answers.rename(columns=names), **options)[0]


@pytest.fixture
def read(tmp_path):
    """Loads a flat file in which each of some people rates two ads."""

    def load(people, **reading):
        people = pd.DataFrame(people)
        people.insert(0, "person", [f"p{row:03}" for row in range(len(people))])
        rows = people.merge(pd.DataFrame({"ad": ["x", "y"], "rating": [1, 5]}), how="cross")
        rows.to_csv(tmp_path / "study.csv", index=False)
        return load_study(tmp_path / "study.csv", **reading)

    return load


def bfi10(middle, **columns):
    return {f"bfi_{number}": middle for number in range(1, 11)} | columns


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("bfi10", "BFI"),
        ("tipi", "TIPI_"),
        ("mini_ipip", "ipip"),
        ("mini_ipip", "Mini-IPIP "),
        ("ipip50", "IPIP_"),
        ("bfi44", "bfi_"),
        ("bfi2", "bfi"),
        ("bfi2", "BFI2_"),
    ],
)
def test_each_key_scores_as_by_hand(name, stem):
    answers = random_answers(stem, REVERSED[name][0], QUESTIONNAIRES[name].scale[1])
    np.testing.assert_allclose(scored(answers)[list(TRAITS)], by_hand(answers, name))


@pytest.mark.parametrize("stem", ["Q", "Q7_", "item ", "personality_", "big5_"])
def test_ten_items_that_do_not_say_which_are_asked_about(stem):
    answers = random_answers(stem, 10, 7)
    with pytest.raises(
        AmbiguousError, match=r"could be BFI-10 or TIPI.*bfi10, tipi, a key of your own, or none"
    ):
        scored(answers)
    np.testing.assert_allclose(scored(answers, "TIPI")[list(TRAITS)], by_hand(answers, "tipi"))
    assert not set(TRAITS) & set(scored(answers, "none"))


@pytest.mark.parametrize(
    "columns",
    [
        [f"bfi_{number}" for number in range(1, 31)],
        [f"NEO{number}" for number in range(1, 61)],
        [f"{letter}{number}" for letter in "EACNO" for number in (1, 2, 3)],
        ["extraversion_1", "Extraversion 2R", "I see myself as someone who is tidy"],
    ],
)
def test_items_without_a_key_are_left_out_with_a_note(columns):
    names = item_names([*columns, "age"])
    assert list(names) == columns
    assert all(map(is_item, names.values()))
    table, notes = add_traits(pd.DataFrame(3, [0], [*names.values(), "age"]))
    assert list(table) == ["age"]
    assert f"Left out {len(columns)} personality items" in notes[0]


def test_other_numbered_columns_are_not_items():
    assert item_names([f"{stem}{number}" for stem in ("V", "c", "feature_") for number in range(1, 11)]) == {}
    assert item_names(["Q1", "Q2", "item_id", "category1", "model 2"]) == {}


def test_a_copy_that_may_be_reversed_already_is_not_scored():
    answers = random_answers("bfi", 10).rename(columns={"bfi1": "bfi1r"})
    table, notes = add_traits(answers.rename(columns=item_names(answers)))
    assert "extraversion" not in table
    assert "Did not score extraversion" in notes[-1]


def test_two_questionnaires_are_asked_about():
    both = random_answers("bfi", 10).join(tipi := random_answers("tipi", 10, 7))
    with pytest.raises(InputError, match="more than one questionnaire"):
        scored(both)
    np.testing.assert_allclose(scored(both, "tipi")[list(TRAITS)], by_hand(tipi, "tipi"))


@pytest.mark.parametrize("form", ["rows", "frame", "file", "json"])
def test_an_own_key(form, tmp_path):
    key = rows = [
        ("Chatty", "Extraversion", "no"),
        ("Shy", "extraversion", "yes"),
        ("Calm", "Emotional stability", ""),
    ]
    if form != "rows":
        key = pd.DataFrame(rows, columns=["Item", "Trait", "Reversed"])
    if form == "file":
        text = key.to_csv(sep=";", index=False)
        (key := tmp_path / "key.csv").write_text(f"{text};;\n \n")  # A spreadsheet saves its emptied rows so.
    if form == "json":
        key = json.dumps(checked_questionnaire(key))
    table = scored(pd.DataFrame({"chatty": [5, 2], "shy": [2, 4], "calm": [1, 4]}), key)
    assert table[["extraversion", "neuroticism"]].to_numpy().tolist() == [[4.5, 5], [2, 2]]
    again = scored(table.drop(columns=["extraversion", "neuroticism"]))
    pd.testing.assert_frame_equal(again, table)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("hexaco", "no questionnaire 'hexaco'.*bfi10, tipi"),
        ("bfi44", "lacks the 44 items of BFI-44"),
        ([], "one row for each item"),
        ([("tipi1", "openness", 0), ("TIPI1", "openness", 1)], "no item twice"),
        ([("tipi1", "openness")], "needs the columns"),
        ([("tipi1", "honesty", 0)], "the trait 'honesty'"),
        ([("tipi1", "openness", -1)], "Write yes or no"),
        ([("tipi1", "openness", 0), ("tpi2", "openness", 0)], "lacks these items of the key: tpi2"),
    ],
)
def test_an_unusable_key_is_refused(key, message):
    with pytest.raises(InputError, match=message):
        scored(random_answers("tipi", 10), key)


def test_a_trait_needs_four_fifths_of_its_answers():
    answers = pd.DataFrame(4.0, range(3), [f"bfi_{number}" for number in range(1, 45)])
    answers.loc[1, "bfi_1"] = answers.loc[2, ["bfi_1", "bfi_11"]] = NAN
    np.testing.assert_allclose(scored(answers)["extraversion"], [26 / 8, 22 / 7, NAN])


@pytest.mark.parametrize("code", [0, -1, -9, -99, 9, 99, 999])
def test_a_code_among_answers_moves_nobody_else(read, code):
    study = read(bfi10(3, bfi_1=[5, 1, 3, code], bfi_6=[1, 5, 3, 3]))
    np.testing.assert_array_equal(study.people["extraversion"], [1, 5, 3, NAN])
    assert study.people["openness"].tolist() == [3] * 4
    assert f"Read {code} as no answer in bfi_1" in " ".join(study.notes)


@pytest.mark.parametrize(("top", "shift"), [(5, -1), (5, -3), (7, 0), (7, -4)])
def test_other_scales_keep_their_zeros_and_lose_their_codes(top, shift):
    answers = random_answers("bfi", 10, top) + shift
    expected = (answers["bfi6"] + (1 + top + 2 * shift) - answers["bfi1"]) / 2
    answers.loc[0, "bfi1"], expected[0] = -99, NAN
    np.testing.assert_array_equal(scored(answers)["extraversion"], expected)


@pytest.mark.parametrize("seen", [[0, 1, 4], [0, 1, 6], [1, 5, 6], [1, 5, 7], [1, 5, 8], [-1, 1, 3]])
def test_answers_that_do_not_show_their_scale_are_asked_about(read, seen):
    with pytest.raises(InputError, match=r"do not show their scale.*answer_scale") as asked:
        read(bfi10(1, bfi_1=seen))
    assert asked.value.choices
    for choice in asked.value.choices.values():
        assert read(bfi10(1, bfi_1=seen), **choice).people["bfi_1"].max() == max(seen)


def test_a_given_scale_and_given_codes_win():
    answers = pd.DataFrame({"bfi_1": [0, 6, 8], "bfi_6": [6, 0, 3]})
    table = scored(answers, scale=(0, 6), missing={"bfi_1": [8]})
    np.testing.assert_array_equal(table["extraversion"], [6, 0, NAN])
    with pytest.raises(InputError, match=r"'8.0' is outside the scale"):
        scored(answers, scale=(0, 6))


def test_seven_words_stay_seven(read):
    study = read(bfi10(NEUTRAL, bfi_6=["Disagree", "Somewhat disagree", "Somewhat agree", "Agree"]))
    assert study.people["extraversion"].tolist() == [3, 3.5, 4.5, 5]
    assert "on a scale of 1 to 7" in " ".join(study.notes)


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["Strongly disagree", "Disagree", "Neutral; no opinion", "Agree", "Don't know"], [1, 2, 3, 4, NAN]),
        (["Very inaccurate", "Moderately inaccurate", "Moderately accurate", "-99"], [1, 2, 4, NAN]),
        (["Disagree strongly", "Agree a little", "Agree moderately", "Agree strongly"], [1, 5, 6, 7]),
        (["Strongly disagree", "2", "6", "Strongly agree"], [1, 2, 6, 7]),
        (["1 - Strongly disagree", "5 = Strongly agree", None], [1, 5, NAN]),
    ],
)
def test_words(words, numbers):
    np.testing.assert_array_equal(scored(pd.DataFrame({"bfi_1": words, "bfi_6": NEUTRAL}))["bfi_1"], numbers)


def test_words_whose_order_is_not_clear_are_refused(read):
    with pytest.raises(InputError, match="order of the answers"):
        read(bfi10(NEUTRAL, bfi_6=["Slightly agree", "Somewhat agree"]))


@pytest.mark.parametrize("code", [0, -1, -99, 99, -999])
def test_a_code_among_trait_scores_is_missing_and_moves_no_scale(read, code):
    people = read({"openness": [1, 3, 5, code], "emotional_stability": [1, 3, 5, 3]}).people
    np.testing.assert_array_equal(people["openness"], [1, 3, 5, NAN])
    assert people["neuroticism"].tolist() == [5, 3, 1, 3]


@pytest.mark.parametrize(
    "scores",
    [
        [-2.5, -1, 0, 0.3, 2.9],
        [-1, 0, 1],
        [0, 1, 2, 3, 4],
        [0, 0.25, 1],
        [0, 2, 5, 9, 10],
        [*range(100)],
        [-100, -99, -9, -1, 0, 50, 99],
    ],
)
def test_scores_that_only_look_like_codes_are_kept(read, scores):
    assert read({"openness": scores}).people["openness"].tolist() == scores


@pytest.mark.parametrize(
    ("scores", "code"),
    [(np.linspace(-3, 3, 30), -99), (np.arange(10, 51), 0), (np.arange(10, 51), 99), (np.arange(101), -1)],
)
def test_codes_on_other_scales(read, scores, code):
    np.testing.assert_allclose(read({"openness": [*scores, code]}).people["openness"], [*scores, NAN])


@pytest.mark.parametrize(
    ("stem", "items", "questionnaire"),
    [
        ("TIPI", 10, None),
        ("Q", 10, "tipi"),
        ("bfi_", 44, None),
        ("x", 2, [("x1", "openness", 0), ("x2", "openness", 1)]),
    ],
)
def test_a_study_with_items_is_written_and_read_whole(read, tmp_path, stem, items, questionnaire):
    schema = Schema.from_json(Schema(questionnaire=questionnaire).to_json())
    study = read(random_answers(stem, items).assign(gender=["F", "M"] * 20), schema=schema)
    assert (study.attributes, study.traits[0]) == (["gender"], "openness")
    assert trait_reliability(study)["items"].sum() == items
    assert load_study(write_study(study, tmp_path / "written")).digest == study.digest


@pytest.mark.parametrize(("stem", "items"), [("tipi_", 10), ("ipip", 50), ("neo_", 12)])
def test_items_never_reach_a_model_without_the_traits(stem, items):
    answers = random_answers(stem, items).assign(person=range(40), gender=["F", "M"] * 20)
    rows = answers.merge(pd.DataFrame({"ad": list("wxyz")}), how="cross")
    rows["clicked"] = rows[f"{stem}1"] > 3
    with_items, without = (load_study(table) for table in (rows, rows[["person", "gender", "ad", "clicked"]]))
    scores = [
        predict(study, "logistic", folds=2, drop=study.traits)["score"] for study in (with_items, without)
    ]
    np.testing.assert_allclose(*scores)


def test_a_log_is_audited_by_a_trait_from_its_answers(tmp_path):
    answers = random_answers("Q", 10, 7, 60)
    log = answers.assign(person=range(60), clicked=[0, 1] * 30, score=np.linspace(0, 1, 60))
    log.to_csv(tmp_path / "log.csv", index=False)
    read = load_predictions(tmp_path / "log.csv", keep=["openness"], questionnaire="tipi")
    np.testing.assert_allclose(read["openness"], by_hand(answers, "tipi")[:, 0])
    assert set(audit(tmp_path / "log.csv", by="openness", questionnaire="tipi")["group"]) == {
        "low",
        "middle",
        "high",
    }


def test_new_people_answer_on_the_studys_scale(read):
    study = read(random_answers("bfi_", 10, 7))
    new = load_people(pd.DataFrame({"bfi_1": ["Disagree strongly", "-99"], "bfi_6": [4, 4]}), study)
    np.testing.assert_array_equal(new["extraversion"], [5.5, NAN])


def ratings(*stars):
    return pd.DataFrame({"person": "a", "ad": range(len(stars)), "rating": stars})


def test_a_zero_among_stars_does_not_move_the_click_rule():
    assert load_study(ratings(0, 1, 2, 3, 4, 5)).click_from == load_study(ratings(1, 3, 5)).click_from == 4


@pytest.mark.parametrize("stars", [(1, 3, 5, -1, -9, -99), (*range(0, 101, 4), -1), (1, 5, -99)])
def test_codes_among_ratings_are_refused(stars):
    with pytest.raises(InputError, match="far from the other ratings"):
        load_study(ratings(*stars))
