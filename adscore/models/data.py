"""What a model sees: a block of people, a block of ads, and responses that point into both."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from adscore.data import Study, limits
from adscore.errors import InputError, check_choice
from adscore.features.block import Block
from adscore.features.encode import Encoder, most_columns, parse
from adscore.features.sources import AD_GROUPS, choose_sources, raw_columns
from adscore.features.text import EMBEDDINGS
from adscore.words import count

T = TypeVar("T")
SPLITS = {
    "people": "New people: each person is scored by a model that has seen none of their responses.",
    "rows": "Known people: the model has seen each person's other responses, which flatters it.",
    "ads": "New ads: each ad is scored by a model that has seen nobody's response to it.",
    "time": "Later responses: each period is scored by a model that has seen only earlier ones.",
}
"""What can be held out, and what that means."""
MEASURED_ON = {"people": "new people", "rows": "known people", "ads": "new ads", "time": "later responses"}
"""What each split measures, for a sentence."""


@dataclass(frozen=True, eq=False)
class Data:
    """Responses, with the features of their people and ads. Change it with `dataclasses.replace`.

    Args:
        people: The features of the people.
        ads: The features of the ads.
        person: Each response's row of `people`.
        ad: Each response's row of `ads`.
        clicked: Each response's outcome, 0 or 1.
        rating: Each response's rating, or NaN.
        weight: Sample weights. A weight of 2 counts a response twice.
        split: What will be new to the model when it is used: a key of SPLITS.
    """

    people: Block
    ads: Block
    person: np.ndarray
    ad: np.ndarray
    clicked: np.ndarray
    rating: np.ndarray
    weight: np.ndarray
    split: str
    _learned: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.person)

    def take(self, rows: np.ndarray) -> "Data":
        """Select some responses, with only their own people and ads.

        Args:
            rows: Their positions, or a mask.
        """
        people, person = _used(self.person[rows], len(self.people))
        ads, ad = _used(self.ad[rows], len(self.ads))
        return Data(
            self.people.take(people),
            self.ads.take(ads),
            person,
            ad,
            self.clicked[rows],
            self.rating[rows],
            self.weight[rows],
            self.split,
        )

    def without(self, sources: Sequence[str]) -> "Data":
        """Hide some of the people's columns. The result shares what is `learned` from the responses and the ads.

        Args:
            sources: The names of the columns.
        """
        fewer = replace(self, people=self.people.without(sources))
        object.__setattr__(fewer, "_learned", self._learned)
        return fewer

    def learned(self, learn: Callable[..., T], *options: Hashable) -> T:
        """Return `learn(self, *options)`, which is worked out once.

        Args:
            learn: A function that does not read the people's features.
            *options: Its other arguments.
        """
        if (key := (learn, options)) not in self._learned:
            self._learned[key] = learn(self, *options)
        return self._learned[key]

    def as_new(self) -> "Data":
        """The same responses, as if their people or ads were new, where the split says that they will be."""
        if self.split == "people":
            return replace(self, people=self.people.as_strangers())
        return replace(self, ads=self.ads.as_strangers()) if self.split == "ads" else self


def _used(codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The codes that occur, and each code's place among them."""
    used = np.bincount(codes, minlength=size) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[codes]


class Prepared:
    """A study that is parsed once, and from which any training set can then be encoded.

    Args:
        study: The study.
        split: What will be held out: a key of SPLITS.
        features: The feature groups to use. By default, all are used.
        drop: Columns to leave out of those groups.
        embedding: How texts become vectors: a key of EMBEDDINGS.
    """

    def __init__(
        self,
        study: Study,
        split: str = "people",
        features: Sequence[str] | None = None,
        drop: Sequence[str] = (),
        embedding: str = "words",
    ) -> None:
        check_choice("split", split, SPLITS)
        check_choice("embedding", embedding, EMBEDDINGS)
        sources = choose_sources(study, features, drop)
        self.study = study
        self.people = parse(study.people, [s for s in sources if s.group not in AD_GROUPS], embedding)
        self.ads = parse(study.ads, [s for s in sources if s.group in AD_GROUPS], embedding)
        self._widths = most_columns(self.people), most_columns(self.ads)
        _check_width(study.name, "people", len(study.people), self._widths[0])
        _check_width(study.name, "ads", len(study.ads), self._widths[1])
        responses = study.responses.reindex(columns=["clicked", "rating"]).astype(float)
        people, ads = (
            Block(np.empty((len(table), 0)), (), np.arange(len(table)), cells)
            for table, cells in zip((study.people, study.ads), raw_columns(study, sources, drop), strict=True)
        )
        self.bare = Data(
            people,
            ads,
            study.person_rows,
            study.ad_rows,
            responses["clicked"].to_numpy(),
            responses["rating"].to_numpy(),
            np.ones(len(responses)),
            split,
        )
        """All the responses, without encoded features."""

    @property
    def bytes_to_fit(self) -> float:
        """About how much memory a fold needs."""
        cells = len(self.bare.people) * (self._widths[0] + 128) + len(self.bare.ads) * self._widths[1]
        return 500 * len(self.bare) + 30 * cells + 50 * min(self._widths[0], len(self.bare.people)) ** 2

    @property
    def cells_as_rows(self) -> int:
        """The size of a matrix that holds the features of every response."""
        return len(self.bare) * sum(self._widths)

    def encode(self, train_rows: np.ndarray) -> tuple[Data, Encoder]:
        """Encode all responses by what the training rows teach, and return the people's encoder too.

        Args:
            train_rows: The positions of the training responses.
        """
        bare = self.bare
        of_people = Encoder(self.people, np.flatnonzero(np.bincount(bare.person[train_rows])))
        of_ads = Encoder(self.ads, np.flatnonzero(np.bincount(bare.ad[train_rows])))
        people = replace(of_people(self.people, bare.people.ids), cells=bare.people.cells)
        ads = replace(of_ads(self.ads, bare.ads.ids), cells=bare.ads.cells)
        return replace(bare, people=people, ads=ads), of_people


def _check_width(name: str, side: str, rows: int, columns: int) -> None:
    """Refuse features that could not be held, or whose directions would take too long to find."""
    if min(rows, columns) > limits.MAX_FEATURES or rows * columns > limits.MAX_FEATURE_CELLS:
        raise InputError(
            f"The {rows:,} {side} of {name} have {columns:,} encoded features. A model's limits are "
            f"{limits.MAX_FEATURES:,} features and {limits.MAX_FEATURE_CELLS:,} cells. Leave some out with "
            "`features` or `drop`, or use a sample."
        )


def check_outcomes(study: Study) -> None:
    """Refuse a study whose responses all have one outcome, as nothing can be learned from it."""
    clicked = study.responses["clicked"]
    if clicked.nunique() > 1:
        return
    if study.has_ratings and study.responses["rating"].nunique() > 1:
        remedy = "Choose another click rule with `click_from`."
    else:
        remedy = f"Add the ads that were shown and {'not ' if clicked.any() else ''}clicked."
    raise InputError(
        f"Nothing is {'unclicked' if clicked.any() else 'clicked'} among the "
        f"{count(len(clicked), 'response')} of {study.name}, so a model cannot learn which ads people prefer. "
        f"{remedy}"
    )
