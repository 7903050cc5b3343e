"""Files that release 0.1.0 wrote open with the same contents.

That release made everything in `stored/` from synthetic studies. `contents.json` holds what it read back.
"""

import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest

import adscore

STORED = Path(__file__).parent / "stored"
CONTENTS = json.loads((STORED / "contents.json").read_text())


def digest(column):
    cells = [None if pd.isna(cell) else cell for cell in column.tolist()]
    return hashlib.sha256(repr(cells).encode()).hexdigest()[:12]


def test_a_saved_study_opens_whole():
    study = adscore.load_study(STORED / "study")
    assert CONTENTS["study"] == {
        "name": study.name,
        "scale": list(study.scale),
        "click_from": study.click_from,
        "synthetic": study.synthetic,
        "preferences": list(study.preferences),
        "digest": study.digest,
        "images": {name: hashlib.sha256(image).hexdigest() for name, image in study.images.items()},
    }


def test_a_saved_survey_is_neither_asked_about_nor_scored_again():
    """Its people have the attributes q1 to q10, tipi_1 to tipi_10 and neo_1, and one has an openness of 0."""
    study = adscore.load_study(STORED / "survey")
    assert CONTENTS["survey"] == {"digest": study.digest, "traits": study.traits}
    assert {"q1", "q10", "neo_1"} <= set(study.attributes)
    assert len(adscore.load_study(STORED / "survey", questionnaire="tipi").traits) == 5


@pytest.mark.parametrize("name", ["predictions.csv", "mitigated.csv", "survey-predictions.csv"])
def test_exported_predictions_open_whole(name):
    table, expected = adscore.load_predictions(STORED / name), CONTENTS[name]
    assert {column: digest(table[column]) for column in table} == expected["columns"]
    audit = adscore.audit(STORED / name, metrics="selection_rate")
    assert audit["threshold"][0] == expected["threshold"]
    assert audit["value"].tolist() == pytest.approx(expected["selection_rate"])


@pytest.mark.parametrize(
    ("name", "attribute"),
    [
        ("predictions.csv", "model"),
        ("predictions.csv", "propensity"),
        ("predictions.csv", "threshold"),
        ("mitigated.csv", "model"),
        ("mitigated.csv", "propensity"),
    ],
)
def test_an_exported_attribute_may_have_a_name_that_is_now_a_role(name, attribute, tmp_path):
    (tmp_path / name).write_bytes(
        (STORED / name).read_bytes().replace(b",income,", f",{attribute},".encode(), 1)
    )
    named, usual = (
        adscore.audit(folder / name, by, metrics="selection_rate")[["group", "rows", "value", "threshold"]]
        for folder, by in ((tmp_path, attribute), (STORED, "income"))
    )
    assert len(usual) > 1 and named.to_numpy().tolist() == usual.to_numpy().tolist()
