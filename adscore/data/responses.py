"""The responses of a study: checked, tied to its people and ads, and one for each person and ad."""

from dataclasses import replace

import numpy as np
import pandas as pd

from adscore.data import values
from adscore.data.columns import require
from adscore.data.scales import click_rule, read_ratings, scale_of
from adscore.data.settings import StudySettings
from adscore.data.tables import Table, left_out
from adscore.errors import InputError
from adscore.words import count

OWN_ROLES = ("person", "ad", "rating", "clicked", "impressions", "clicks")


def read_responses(table: Table, mapping: dict[str, str]) -> tuple[pd.DataFrame, list[str]]:
    """`person`, `ad`, and `rating`, `clicked` or both, for every row of the file; and notes."""
    file = table.name
    require(mapping, "person", file=file, holds="the id of the person who responded")
    require(mapping, "ad", file=file, holds="the id of the ad")
    require(
        mapping,
        "rating",
        "clicked",
        "clicks",
        file=file,
        holds="the stars given (a 'clicked' column will do)",
    )
    read = {role: values.ids(table.frame[mapping[role]]) for role in ("person", "ad")}
    for role, reader in (("rating", read_ratings), ("clicked", values.labels)):
        if (
            role in mapping
            and (cells := reader(table.frame[mapping[role]], mapping[role], file)).notna().any()
        ):
            read[role] = cells
    notes = []
    if "clicked" not in read and "clicks" in mapping:
        read["clicked"] = np.sign(values.counts(table.frame[mapping["clicks"]], mapping["clicks"], file))
        notes.append(f"An ad counts as clicked where '{mapping['clicks']}' is above 0.")
    return pd.DataFrame(read), notes


def answered(responses: pd.DataFrame, file: str, *, by_rating: bool) -> tuple[pd.DataFrame, list[str]]:
    """The rows that have a person, an ad and an answer; `by_rating` lets a rating stand in for a click."""
    answers = [name for name in ("rating", "clicked") if name in responses]
    answers = answers if by_rating else answers[-1:]
    notes = []
    for names in (["person"], ["ad"], answers):
        empty = responses[names].isna().all(axis=1)
        notes += left_out(
            empty, f"with no {' or '.join(names).replace('clicked', 'click label') or 'answer'}", file
        )
        responses = responses[~empty]
    if responses.empty:
        raise InputError(
            " ".join([f"{file} has no responses.", *notes, "Fill in person, ad, and rating or clicked."])
        )
    return responses, notes


def known_ids(ids: pd.Series, known: pd.Series, column: str, file: str, home: str) -> pd.Series:
    """Ids as their own table spells them. One that is not there is refused."""
    used = ids.cat.categories.to_series(index=pd.RangeIndex(len(ids.cat.categories)))
    if not (exact := used.isin(known)).all():
        folded = known.set_axis(known.str.lower())
        used = used.where(exact, used.str.lower().map(folded[~folded.index.duplicated(keep=False)]))
    codes = ids.cat.codes.to_numpy()
    problem = f"is not in {home}. Add it there, or correct or remove this row."
    values.refuse(np.append(used.isna(), False)[codes], ids, column, file, problem)
    places, names = pd.factorize(used)
    return pd.Series(pd.Categorical.from_codes(np.append(places, -1)[codes], names), ids.index, name=ids.name)


def with_click_rule(settings: StudySettings, responses: pd.DataFrame) -> tuple[StudySettings, list[str]]:
    """The settings with a scale and a click rule, where there are ratings and they are not yet set."""
    if "rating" not in responses or responses["rating"].isna().all():
        return replace(settings, scale=None, click_from=None), []
    ratings, scale, rule = responses["rating"], settings.scale, settings.click_from
    if scale is None or ratings.min() < scale[0] or ratings.max() > scale[1]:
        scale = scale_of(ratings.min(), ratings.max())
    if rule is None and "clicked" not in responses:
        rule = click_rule(ratings, scale)
    clicks = "clicks are as recorded" if rule is None else f"{rule:g} or more counts as a click"
    return replace(settings, scale=scale, click_from=rule), [
        f"Ratings run from {scale[0]:g} to {scale[1]:g}; {clicks}."
    ]


def one_per_pair(responses: pd.DataFrame, click_from: float | None) -> tuple[pd.DataFrame, list[str]]:
    """One row for each person and ad, with its click. Repeated ratings are averaged; any click counts."""
    notes = []
    repeated = responses.duplicated(["person", "ad"])
    if repeated.any():
        how = {"rating": "ratings are averaged", "clicked": "any click counts"}
        ways = " and ".join(how[name] for name in how if name in responses)
        notes.append(
            f"Merged {count(int(repeated.sum()), 'row')} into an earlier one with the same person and ad "
            f"(first: row {repeated.idxmax()}): {ways}."
        )
        merge = {name: way for name, way in (("rating", "mean"), ("clicked", "max")) if name in responses}
        ordered = responses.sort_values(list(merge))  # so that a mean's rounding ignores the order of rows
        responses = ordered.groupby(["person", "ad"], observed=True, as_index=False).agg(merge)
    clicked = responses.get("clicked", 0)
    if click_from is not None:
        clicked = (
            (responses["rating"] >= click_from).astype(float).where(responses["rating"].notna(), clicked)
        )
    return responses.assign(clicked=clicked.astype("int8")), notes
