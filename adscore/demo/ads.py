"""The ads of both synthetic studies, and who sees which."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from adscore.data.study import FORMATS, LIST_SEPARATOR
from adscore.demo.words import CATEGORIES, PITCHES, PRODUCTS, numbered_ids

# Sizes are in the demo's standard deviations of the noise in one response, and in the shop's log-odds.
CATEGORY_APPEAL = 0.25
AD_APPEAL = 0.4
FORMAT_APPEAL = (-0.15, 0.05, 0.1)


def draw_ads(
    count: int, rng: np.random.Generator, categories: Sequence[str] = CATEGORIES
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Draw the table of ads. Also gives each ad's place in `categories`, and how appealing it is.

    Args:
        count: How many ads there are.
        rng: The source of every random draw.
        categories: The categories, among which the ads are shared evenly.
    """
    category = np.arange(count) * len(categories) // count
    place = np.arange(count) - np.searchsorted(category, category)
    form = (place + category) % len(FORMATS)
    pitch = rng.integers(len(PITCHES), size=count)
    appeal = (
        CATEGORY_APPEAL * rng.standard_normal(len(categories))[category]
        + AD_APPEAL * rng.standard_normal(count)
        + np.array(FORMAT_APPEAL)[form]
    )
    ids = numbered_ids("A", count, 3)
    rows = [
        _ad_row(ad, categories[kind], FORMATS[shape], number, PITCHES[line])
        for ad, kind, shape, number, line in zip(ids, category.tolist(), form, place, pitch, strict=True)
    ]
    return (
        pd.DataFrame(rows, columns=["ad", "category", "format", "image", "text", "labels"]),
        category,
        appeal,
    )


def _ad_row(ad: str, category: str, form: str, number: int, pitch: str) -> Sequence[str]:
    icon, *products = PRODUCTS[category]
    product = products[number % len(products)]
    shown = ["text"] if form == "text" else [icon, "illustration" if form == "image" else "video"]
    labels = LIST_SEPARATOR.join([product.lower(), *shown])
    return ad, category, form, f"images/{ad}.png", f"{product}. {pitch}.", labels


def draw_ads_seen(people: int, ads: int, each: int, rng: np.random.Generator) -> np.ndarray:
    """Draw each person's ads in turn, without repeats.

    Args:
        people: How many people there are.
        ads: How many ads there are.
        each: How many of them each person sees.
        rng: The source of every random draw.
    """
    if each == ads:
        return np.tile(np.arange(ads), people)
    # A stride that shares no factor with the number of ads visits no ad twice.
    strides = np.flatnonzero(np.gcd(np.arange(ads), ads) == 1)
    steps = rng.integers(ads, size=(people, 1)) + rng.choice(strides, size=(people, 1)) * np.arange(each)
    return np.sort(rng.permutation(ads)[steps % ads], axis=1).ravel()
