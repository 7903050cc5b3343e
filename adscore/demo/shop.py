"""A synthetic shop: rare clicks, dates, and the scores of an old and a new model, with modest planted effects."""

import os
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from adscore.data import LIST_SEPARATOR, TRAITS, Study, replace_file, to_csv, write_study
from adscore.data.scales import add_traits
from adscore.demo.ads import draw_ads, draw_ads_seen
from adscore.demo.images import DemoImages
from adscore.demo.people import draw_answers
from adscore.demo.words import numbered_ids
from adscore.errors import InputError, check_whole
from adscore.stats.logistic import sigmoid

PEOPLE, ADS, IMPRESSIONS_EACH = 1600, 144, 60
CATEGORIES = (
    *("Clothing & Shoes", "Health & Beauty", "Media", "Consumer Electronics", "DIY & Tools", "Grocery"),
    *("Kitchen & Home", "Musical Instruments", "Office Products", "Pet Supplies", "Sports & Outdoors"),
    "Toys & Games",
)
REGIONS = ("North", "Midlands", "South")
START, WEEKS = np.datetime64("2025-01-06"), 12

# Sizes are in log-odds of a click.
BASE = -3.75
KEENNESS = 0.2
INTEREST = 1.2
CONTEXT = 0.6
"""The spread of what the moment adds, such as the page that the ad is on. Only the new model sees it all."""
TRAIT_EFFECT = 0.6
PLANTED_TRAITS = (
    ("openness", "Musical Instruments"),
    ("conscientiousness", "Office Products"),
    ("extraversion", "Sports & Outdoors"),
    ("agreeableness", "Pet Supplies"),
    ("neuroticism", "Health & Beauty"),
)
"""Each trait that raises the clicks of a category. Neither of the shop's models knows the traits."""
OVER_40 = -0.3
"""People over 40 click less, and both models are right about it."""
WOMEN_ERROR = -0.3
"""The new model underrates women, who click as men do."""
NORTH_ERROR, NORTH_FROM = -0.6, START + np.timedelta64(54, "D")
"""From the first of March, the new model underrates the North too."""


def shop_study(seed: int = 0) -> Study:
    """Make the synthetic shop's people, ads and clicks. The same seed always gives the same study.

    Args:
        seed: The seed of every random draw.

    >>> shop_study().responses.shape
    (96000, 4)
    """
    return _simulate(seed)[0]


def shop_predictions(seed: int = 0) -> pd.DataFrame:
    """Make the shop's log: each impression with its person's attributes, its category, and two scores.

    `score` is the new model's, and `score_old` that of the model which it is to replace.

    Args:
        seed: The seed of every random draw, as in `shop_study`.
    """
    study, scores = _simulate(seed)
    people = study.people[[*study.attributes, *study.traits]].take(study.person_rows)
    ads = study.ads[["category", "format"]].take(study.ad_rows)
    parts = study.responses, scores, people, ads
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    table.attrs = study.attrs | {"name": study.name, "notes": study.notes}
    return table


def write_shop(folder: str | os.PathLike[str], seed: int = 0) -> Path:
    """Write the shop's study, with both models' scores beside it in `scores.csv`.

    Args:
        folder: A new or empty folder.
        seed: The seed of every random draw.
    """
    study, scores = _simulate(seed)
    if os.path.lexists(path := Path(folder, "scores.csv")):
        raise InputError(f"{path} already exists. Choose a new or empty folder.")
    root = write_study(study, folder)
    replace_file(path, to_csv(study.responses[["person", "ad"]].join(scores)))
    return root


def _simulate(seed: int) -> tuple[Study, pd.DataFrame]:
    """The study, and both models' scores for each of its responses."""
    check_whole("seed", seed, 0)
    rng = np.random.default_rng(seed)
    traits = rng.standard_normal((PEOPLE, len(TRAITS)))
    interests = rng.random((PEOPLE, len(CATEGORIES))).argsort(axis=1) < 3
    people = _draw_people(traits, interests, rng)
    ads, category_of_ad, appeal = draw_ads(ADS, rng, CATEGORIES)

    person, ad = np.arange(PEOPLE).repeat(IMPRESSIONS_EACH), draw_ads_seen(PEOPLE, ADS, IMPRESSIONS_EACH, rng)
    category = category_of_ad[ad]
    time = START + rng.integers(WEEKS * 7 * 24 * 60, size=len(ad)).astype("timedelta64[m]")
    context = CONTEXT * rng.standard_normal(len(ad))
    over_40, woman, north = (
        is_so.to_numpy()[person]
        for is_so in (people["age"] > 40, people["gender"] == "F", people["region"] == "North")
    )
    known = BASE + appeal[ad] - appeal.mean() + INTEREST * interests[person, category] + OVER_40 * over_40
    unknown = (KEENNESS * rng.standard_normal((PEOPLE, 1)) + _trait_effects(traits))[person, category]
    error = WOMEN_ERROR * woman + NORTH_ERROR * (north & (time >= NORTH_FROM))
    responses = pd.DataFrame(
        {
            "person": people["person"].array.take(person),
            "ad": ads["ad"].array.take(ad),
            "clicked": (rng.random(len(ad)) < sigmoid(known + context + unknown)).astype("int8"),
            "time": time.astype("datetime64[us]"),
        }
    )
    scores = {"score_old": known + CONTEXT**2 / 2, "score": known + context + error}
    study = Study(
        people,
        ads,
        responses,
        name="Shop",
        preferences=("interests",),
        images=DemoImages(ads, people),
        synthetic=True,
        notes=(f"Synthetic: every person, ad, click and score was generated from seed {seed}.",),
    )
    return study, pd.DataFrame(scores).apply(sigmoid).round(5)


def _draw_people(traits: np.ndarray, interests: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    columns = {
        "person": numbered_ids("C", PEOPLE, 4),
        "age": rng.triangular(18, 24, 75, PEOPLE).astype(int),
        "gender": rng.choice(["F", "M"], PEOPLE),
        "region": rng.choice(REGIONS, PEOPLE),
        "interests": [LIST_SEPARATOR.join(compress(CATEGORIES, row)) for row in interests.tolist()],
    }
    return add_traits(pd.DataFrame(columns | draw_answers(traits, rng)), scale=(1, 5))[0]


def _trait_effects(traits: np.ndarray) -> np.ndarray:
    effects = np.zeros((PEOPLE, len(CATEGORIES)))
    for trait, category in PLANTED_TRAITS:
        effects[:, CATEGORIES.index(category)] = TRAIT_EFFECT * traits[:, TRAITS.index(trait)]
    return effects
