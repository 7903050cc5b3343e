"""A synthetic study in the shape of ADS-16, with effects of known size planted in it."""

import numpy as np
import pandas as pd

from adscore.data.study import TRAITS, Study
from adscore.demo.ads import draw_ads, draw_ads_seen
from adscore.demo.images import DemoImages
from adscore.demo.people import draw_people
from adscore.demo.words import CATEGORIES, PREFERENCES, numbered_ids
from adscore.errors import InputError, check_whole

STAR_SHARES = (0.55, 0.18, 0.13, 0.08, 0.05)
CLICK_FROM = 2

# Sizes are in standard deviations of the noise in one response.
KEENNESS = 0.8
TASTE = 0.45
TRAIT_EFFECT = 1.1
GENDER_EFFECT = 1.9

PLANTED_TRAITS = (
    ("openness", "Musical Instruments", 1),
    ("openness", "Media", 1),
    ("conscientiousness", "Office Products", 1),
    ("conscientiousness", "Betting", -1),
    ("extraversion", "Dating Sites", 1),
    ("extraversion", "Sports & Outdoors", 1),
    ("agreeableness", "Pet Supplies", 1),
    ("neuroticism", "Health & Beauty", 1),
)
"""Each trait that moves the ratings of a category, and in which direction."""
UNFAIR_CATEGORY = "Consumer Electronics"


def demo_study(
    people: int = 120,
    seed: int = 0,
    *,
    ads: int = 300,
    responses_per_person: int | None = None,
    personality: float = 1.0,
    unfairness: float = 1.0,
    unfairness_everywhere: float = 0.0,
) -> Study:
    """Make a synthetic study. The same arguments always give the same study.

    The last three arguments multiply the planted effects, and 0 switches one off.

    Args:
        people: How many people there are.
        seed: The seed of every random draw.
        ads: How many ads there are.
        responses_per_person: How many ads each person rates. The default is all of them.
        personality: How far traits move the ratings of the categories in `PLANTED_TRAITS`.
        unfairness: How much more men click Consumer Electronics than women do.
        unfairness_everywhere: How much more men click every category than women do.

    >>> demo_study(people=10, ads=40).responses.shape
    (400, 4)
    """
    each = ads if responses_per_person is None else responses_per_person
    _check_sizes(people, ads, each, seed)
    if not np.isfinite([personality, unfairness, unfairness_everywhere]).all():
        raise InputError("The sizes of the demo's effects must be numbers, such as 0 or 1.")
    people_rng, ad_rng, rng = np.random.default_rng(seed).spawn(3)

    tastes = people_rng.standard_normal((people, len(CATEGORIES)))
    person_table, traits = draw_people(numbered_ids("U", people, 4), tastes, people_rng)
    male = (person_table["gender"] == "M").to_numpy(float)
    interest = (
        KEENNESS * rng.standard_normal((people, 1))
        + TASTE * tastes
        + personality * _trait_effects(traits)
        + _gender_effects(male, unfairness, unfairness_everywhere)
    )
    ad_table, category, appeal = draw_ads(ads, ad_rng)

    person, ad = np.repeat(np.arange(people), each), draw_ads_seen(people, ads, each, rng)
    stars = _stars(interest[person, category[ad]] + appeal[ad] + rng.standard_normal(len(ad)))
    responses = pd.DataFrame(
        {
            "person": person_table["person"].array.take(person),
            "ad": ad_table["ad"].array.take(ad),
            "rating": stars,
            "clicked": (stars >= CLICK_FROM).astype("int8"),
        }
    )
    return Study(
        person_table,
        ad_table,
        responses,
        name="Demo study",
        preferences=tuple(PREFERENCES),
        scale=(1.0, 5.0),
        click_from=CLICK_FROM,
        images=DemoImages(ad_table, person_table),
        synthetic=True,
        notes=(f"Synthetic: every person, ad and rating was generated from seed {seed}.",),
    )


def _check_sizes(people: int, ads: int, each: int, seed: int) -> None:
    for name, value in (("people", people), ("ads", ads), ("responses_per_person", each)):
        check_whole(name, value, 1)
    check_whole("seed", seed, 0)
    if each > ads:
        raise InputError(f"A person cannot rate {each} of {ads} ads. Lower responses_per_person, or add ads.")


def _trait_effects(traits: np.ndarray) -> np.ndarray:
    weights = np.zeros((len(TRAITS), len(CATEGORIES)))
    for trait, category, sign in PLANTED_TRAITS:
        weights[TRAITS.index(trait), CATEGORIES.index(category)] = sign * TRAIT_EFFECT
    return traits @ weights


def _gender_effects(male: np.ndarray, unfairness: float, everywhere: float) -> np.ndarray:
    sizes = everywhere + unfairness * (np.array(CATEGORIES) == UNFAIR_CATEGORY)
    return np.outer(male - 0.5, GENDER_EFFECT * sizes)


def _stars(liking: np.ndarray) -> np.ndarray:
    """Cut into stars so that their shares are those of ADS-16."""
    cuts = np.quantile(liking, np.cumsum(STAR_SHARES)[:-1] / sum(STAR_SHARES))
    return 1.0 + np.searchsorted(cuts, liking)
