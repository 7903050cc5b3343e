"""Whether the files, sheets or DataFrames of a table of scores are the parts of one log, or several models'."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from adscore.data import values
from adscore.data.cells import Cells
from adscore.data.columns import LABEL_ROLES, OUTCOMES, is_score_name, key
from adscore.data.kinds import folder_of
from adscore.data.pieces import Part, Piece, roles_in
from adscore.data.times import read_times
from adscore.errors import AmbiguousError, InputError
from adscore.words import listed

FEWEST_SHARED = 10
"""Fewer shared ids may be chance, unless they have a person and an ad, and no piece has twice as many."""
MOST_DIFFERING = 0.1
"""Two models' labels differ in at most this many rows for each clicked one. Two days' labels differ in more."""


def one_models_pieces(part: Part) -> tuple[Part, list[str]]:
    """The pieces that the schema's `model_id` names, if it names any, and a note on the others."""
    schema = part.schema
    chosen = [piece for piece in part.pieces if schema.model_id and _is_named(piece, part)]
    if len(part.pieces) == 1 or not chosen:
        return part, []
    others = listed([_path(piece) for piece in part.pieces if piece not in chosen], 10)
    notes = [f"Did not use {others}: `model_id` chooses {schema.model_id}."] if others else []
    return replace(part, pieces=chosen, schema=replace(schema, model_id=None)), notes


def refuse_rivals(part: Part, cells: Cells) -> None:
    """Ask which pieces are meant, where they are sheets, name their scores differently, or score the same rows."""
    if len(part.pieces) == 1 or part.schema.columns.get("model_id") == "":
        return
    names = [_path(piece) for piece in part.pieces]
    workbooks = [id(piece.file) for piece in part.pieces if piece.start.sheet]
    if len(set(workbooks)) == len(workbooks) and len({key(own.get("score")) for own in part.mappings}) == 1:
        rows, is_by_ad = _sampled_rows(part, cells), {"person", "ad"} <= cells.mapping.keys()
        folder, folders = pd.factorize(pd.Series(map(folder_of, part.pieces)))
        if all(folders) and _repeat_each_other(rows.assign(piece=folder[rows["piece"]]), is_by_ad):
            names = list(folders)
        elif not _repeat_each_other(rows, is_by_ad):
            return
    raise AmbiguousError(
        f"{part.name} has several tables of scores that may come from different models ({listed(names, 10)}). "
        "Choose one with `model_id`; or if they are parts of one log, switch that role off with `columns`, "
        "as in model_id=.",
        {name: {"model_id": name} for name in names[:20]}
        | {"They are parts of one log": {"columns": {"model_id": ""}}},
    )


def _path(piece: Piece) -> str:
    return piece.start.sheet or (piece.file.name if piece.file else piece.start.name)


def _is_named(piece: Piece, part: Part) -> bool:
    """Whether `model_id` is a piece's sheet, file or folder. A value of a `model_id` column is no file's stem."""
    names = [_path(piece), folder_of(piece)]
    names += [] if "model_id" in roles_in(piece, part.schema) else piece.called
    return key(part.schema.model_id) in map(key, names)


def _sampled_rows(part: Part, cells: Cells) -> pd.DataFrame:
    """Each sampled row's `piece`, `id` and `label`. Rows with one id are sampled together, whatever their order.

    An id stands for a person, ad, time, model and partition; or without a person, for all that describes a row.
    """
    mapping, partitions = cells.mapping, {name for piece in part.pieces for name in piece.partitions}
    ids = [
        name
        for name, column in mapping.items()
        if name in ("person", "ad", "time", "model_id")
        or column in partitions
        or not ("person" in mapping or name in (*OUTCOMES, "rating", "stars") or is_score_name(column))
    ]
    if not ids:
        return pd.DataFrame(columns=["piece", "id", "label"], dtype=int)
    label = next((name for name in LABEL_ROLES if name in mapping), None)
    by = [name for name in ids if name in ("person", "ad")] if "person" in ids else ids
    sample = cells.sample(list(dict.fromkeys([*ids, *filter(None, [label])])), by)
    if "time" in ids:
        with suppress(InputError):  # Times that cannot be read are compared as they are written.
            times = read_times(sample["time"], mapping["time"], cells.name, cells.schema.time_format)
            sample["time"] = pd.factorize(times)[0]
    which = pd.DataFrame({name: values.ids(sample[name]).cat.codes.to_numpy() for name in ids})
    rows = pd.DataFrame({"piece": sample.index, "id": which.groupby(ids).ngroup(), "label": 1.0})
    if label:
        with suppress(InputError):  # Reading the labels in full says what is wrong with them, and where.
            rows["label"] = values.numbers(sample[label], mapping[label], cells.name).clip(0).to_numpy()
    return rows


def _repeat_each_other(rows: pd.DataFrame, is_by_ad: bool) -> bool:
    """Whether most ids of some piece are in another one, or in the others together, with the same labels."""
    if rows["piece"].nunique() < 2:
        return False
    from scipy import sparse

    items = rows.groupby(["piece", "id"], as_index=False)["label"].agg(["size", "sum"])
    piece, sizes = items["piece"].to_numpy(), np.bincount(items["piece"])

    def shared(columns: list[str], counted: pd.Series | bool = True) -> sparse.csr_array:
        """For every two pieces, how many of the first one's `counted` items the second has too."""
        places, ones = (piece, items.groupby(columns).ngroup()), np.ones(len(items))
        both = sparse.csr_array((ones * counted, places)) @ sparse.csr_array((ones, places)).T
        return both - sparse.diags_array(both.diagonal())

    def is_most(ids: np.ndarray, of: np.ndarray) -> np.ndarray:
        return (ids > of / 2) & (ids >= min(sizes.max() / 2 if is_by_ad else np.inf, FEWEST_SHARED))

    same_id = shared(["id"])
    disagreement = same_id - shared(["id", "size", "sum"]) - MOST_DIFFERING * shared(["id"], items["sum"] > 0)
    first, second, ids = sparse.find(same_id)
    in_one = len(ids) and is_most(ids, sizes[first]) & (disagreement[first, second] <= 0)
    in_any = is_most(np.bincount(piece, items["id"].duplicated(keep=False)), sizes)
    return bool(np.any(in_one) or np.any(in_any & (disagreement.sum(1) <= 0)))
