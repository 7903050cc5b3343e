"""Spark as the engine. Rows stay on the cluster; only distinct values and counts are collected."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any

import pyarrow as pa
from pyspark.sql import functions

from adscore.data.logs.sql import Engine, as_arrow
from adscore.data.pieces import Part, Piece
from adscore.errors import InputError


class SparkEngine(Engine):
    """Runs SQL in a Spark session. Tables that are not Spark's own are read here and sent to it."""

    HASH = "shiftrightunsigned(xxhash64({}), 1)"
    PIECE = "s.piece"
    ORDERED = False

    def __init__(self, session: Any) -> None:
        self._session = session
        self._frames: dict[str, Any] = {}

    def table(self, part: Part, used: Collection[str]) -> tuple[str, list[pa.DataType], list[str]]:
        frames, notes = list[Any](), list[str]()
        for piece, own in zip(part.pieces, part.mappings, strict=True):
            frame, more = self._positional(piece)
            cells = [
                frame[f"p{piece.names.index(own[name])}"] if name in own else functions.lit(None)
                for name in part.mapping
            ]
            named = [cell.alias(f"c{place}") for place, cell in enumerate(cells)]
            frames.append(frame.select(*named, functions.lit(len(frames)).alias("piece")))
            notes += more
        whole = reduce(lambda first, second: first.union(second), frames)
        source = self._named(whole.withColumn("place", functions.monotonically_increasing_id()))
        return source, whole.drop("piece").limit(0).toArrow().schema.types, [*notes, *part.notes]

    def run(self, sql: str, tables: Mapping[str, pa.Table]) -> pa.Table:
        return self._frame(sql, tables).toArrow()

    def stored(self, sql: str, tables: Mapping[str, pa.Table]) -> str:
        """A copy that Spark drops when it is no longer referred to, and in which each row keeps its `place`."""
        return self._named(self._frame(sql, tables).localCheckpoint(eager=False))

    def check_held(self, rows: int, purpose: str, name: str) -> None:
        raise InputError(
            f"{purpose} needs every row, and only counts are collected from Spark. "
            "Write all the rows of a sample of people to Parquet, and use that."
        )

    def _positional(self, piece: Piece) -> tuple[Any, tuple[str, ...]]:
        names = [f"p{place}" for place in range(len(piece.names))]
        if piece.spark is not None:
            return piece.spark.toDF(*names), piece.start.notes
        table = piece.read()
        return self._session.createDataFrame(as_arrow(table.frame.set_axis(names, axis=1))), table.notes

    def _named(self, frame: Any) -> str:
        self._frames[name := f"frame{len(self._frames)}"] = frame
        return f"{{{name}}}"

    def _frame(self, sql: str, tables: Mapping[str, pa.Table]) -> Any:
        lookups = {
            name: self._session.createDataFrame(table).hint("broadcast") for name, table in tables.items()
        }
        frames = {name: frame for name, frame in self._frames.items() if f"{{{name}}}" in sql}
        return self._session.sql(sql, **frames, **lookups)
