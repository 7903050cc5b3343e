"""DuckDB as the engine, for files of any size. Text is checked and copied once to temporary Parquet."""

import glob
import re
import shutil
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from math import ceil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from adscore.data import formats
from adscore.data.archive import Member
from adscore.data.disk import Scratch, no_room
from adscore.data.logs.sql import Engine, as_arrow
from adscore.data.pieces import Part, Piece
from adscore.data.study import LIST_SEPARATOR
from adscore.data.tables import Header, Table, unzipped
from adscore.data.values import FILE_STEP
from adscore.errors import InputError

MEMORY = "1GB"
"""DuckDB's share. Past it, DuckDB spills to the temporary folder."""
MOST_SPILLED = 20_000_000
"""Up to so many rows are grouped by person in one pass, however many people there are."""
MOST_GROUPED_BYTES = 350 * 10**6
"""So are more, if their groups take no more than this."""
MOST_RANKED = 10_000_000
"""The most rows that are held in memory for measures that need ranks."""
BLOCK_BYTES = 2 * 2**20
"""Text is read this much at a time. Larger blocks are slower, as each needs fresh memory."""
_LAST_ROWS = 200
"""So many rows at the end of a file are searched for totals and remarks."""
_SAMPLE = 1000
"""So many rows show whether a column repeats its values enough to be stored as a dictionary."""
_ROW = "row"


@dataclass(frozen=True)
class _Stored:
    """A Parquet file that holds some rows of a piece."""

    path: Path
    piece: int
    columns: tuple[int | None, ...]
    """For each of the part's columns, its place in this file, if it is there."""
    width: int
    numbered: bool
    """Whether its last column holds the numbers of its rows."""


class FileEngine(Engine):
    """Runs SQL over Parquet files."""

    HASH = "CAST(hash({}) >> 1 AS BIGINT)"
    PIECE = f"s.place // {FILE_STEP}"
    ORDERED = True

    def __init__(self, name: str) -> None:
        self._name, self._scratch, self._numbers = name, Scratch(), count()
        self._parameters: dict[str, object] = {}
        self._database = duckdb.connect(
            config={
                "memory_limit": MEMORY,
                "temp_directory": str(self._scratch.path),
                "autoinstall_known_extensions": False,
            }
        )

    def table(self, part: Part, used: Collection[str]) -> tuple[str, list[pa.DataType], list[str]]:
        notes: list[str] = []
        alike: dict[object, list[_Stored]] = {}
        for index in range(len(part.pieces)):
            for file, names in self._files(part, index, used, notes):
                alike.setdefault((names, file.columns, file.numbered), []).append(file)
        source = f"({' UNION ALL '.join(self._select(part, files) for files in alike.values())})"
        types = self.run(f"SELECT * EXCLUDE (place) FROM {source} LIMIT 0", {}).schema.types
        cells = ", ".join(f"{_plain(f'c{place}', kind)} AS c{place}" for place, kind in enumerate(types))
        types = [pa.string() if pa.types.is_nested(kind) else kind for kind in types]
        return f"(SELECT {cells}, place FROM {source})", types, [*notes, *part.notes]

    def run(self, sql: str, tables: Mapping[str, pa.Table]) -> pa.Table:
        parameters = {name: self._parameters[name] for name in re.findall(r"\$(p[0-9]+)", sql)}
        try:
            with self._database.cursor() as cursor:
                cursor.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
                for alias, table in tables.items():
                    cursor.register(alias, table)
                result = cursor.sql(sql.format_map({name: name for name in tables}), params=parameters)
                return pa.table({}) if result is None else result.to_arrow_table()
        except duckdb.Error as error:
            if isinstance(error.__context__, KeyboardInterrupt):
                raise
            if re.search("No space left|Could not write file|max_temp_directory_size", str(error)):
                raise no_room(OSError("it is full")) from error
            if isinstance(error, duckdb.OutOfMemoryException):
                raise InputError(
                    f"This question about {self._name} takes over DuckDB's limit of {MEMORY}. Name fewer "
                    "attributes, use all the rows of a sample of its people, or use Spark."
                ) from error
            reason = " ".join(str(error).split("Possible ")[0].split("\n\n")[0].split())[:400]
            raise InputError(
                f"{self._name} cannot be read. {reason.rstrip('.')}. Export it again."
            ) from error

    def stored(self, sql: str, tables: Mapping[str, pa.Table]) -> str:
        name = f"stored{next(self._numbers)}"
        self.run(f"CREATE TABLE {name} AS {sql}", tables)
        return name

    def passes(self, rows: int, size: Callable[[], float]) -> int:
        """DuckDB can spill the grouping of only so many rows, and groups that never spill are twice as quick."""
        by_rows = ceil(rows / MOST_SPILLED)
        return max(min(by_rows, ceil(size() / MOST_GROUPED_BYTES)), 1) if by_rows > 1 else 1

    def check_held(self, rows: int, purpose: str, name: str) -> None:
        if rows > MOST_RANKED:
            raise InputError(
                f"{purpose} needs every row in memory, which is done up to {MOST_RANKED:,} rows; {name} "
                f"has {rows:,}. Use all the rows of a sample of its people."
            )

    def _select(self, part: Part, files: list[_Stored]) -> str:
        """SQL for the part's columns in some files that have the same layout."""

        def of_each_file(values: object) -> str:
            return f"{self._parameter(values)}[CAST(file_index AS BIGINT) + 1]"

        first, cells = files[0], []
        for name, place in zip(part.mapping, first.columns, strict=True):
            folders = [
                part.pieces[f.piece].partitions.get(part.mappings[f.piece].get(name, "")) for f in files
            ]
            cells.append(
                f"f{place}" if place is not None else of_each_file(folders) if any(folders) else "NULL"
            )
        row = f"f{first.width - 1}" if first.numbered else "file_row_number + 1"
        number = f"CAST({of_each_file([file.piece for file in files])} AS BIGINT) * {FILE_STEP} + {row}"
        paths = self._parameter([glob.escape(str(file.path)) for file in files])
        return (
            f"SELECT {', '.join(f'{cell} AS c{at}' for at, cell in enumerate(cells))}, {number} AS place "
            f"FROM read_parquet({paths}, union_by_name = true, hive_partitioning = false) "
            f"AS t({', '.join(f'f{at}' for at in range(first.width))})"
        )

    def _parameter(self, value: object) -> str:
        self._parameters[name := f"p{next(self._numbers)}"] = value
        return f"${name}"

    def _files(
        self, part: Part, index: int, used: Collection[str], notes: list[str]
    ) -> Iterator[tuple[_Stored, tuple[str, ...]]]:
        """A piece as Parquet files, each with its column names. What the reading notes is added to `notes`."""
        piece, own = part.pieces[index], part.mappings[index]
        if piece.file and not piece.start.header:
            path = (
                piece.file.path
                if piece.file.path and not piece.file.name.endswith(".gz")
                else self._copy(piece.file)
            )
            names = tuple(pq.read_schema(path).names)
            places = tuple(
                names.index(own[name]) if own.get(name) in names else None for name in part.mapping
            )
            notes += piece.start.notes
            yield _Stored(path, index, places, len(names), numbered=False), names
            return
        names = tuple(name for name in piece.names if name not in piece.partitions)
        copied = [name for name in part.mapping if name in used and own.get(name) in names]
        places = tuple(copied.index(name) if name in copied else None for name in part.mapping)
        columns = [*(names.index(own[name]) for name in copied), len(names)]
        writing: deque[Future[Path]] = deque()
        paths = []
        with ThreadPoolExecutor(2) as pool:
            for block in _blocks(piece, names, notes):
                writing.append(pool.submit(self._write, block.select(columns), copied))
                if len(writing) > 2:
                    paths.append(writing.popleft().result())
            paths += [written.result() for written in writing]
        for path in paths:
            yield _Stored(path, index, places, len(columns), numbered=True), tuple(copied)

    def _write(self, block: pa.Table, roles: list[str]) -> Path:
        """Write some rows, which end in their numbers. They are not compressed, which would double the time."""
        cells = {f"f{place}": _as_numbers(role, block[place]) for place, role in enumerate(roles)}
        coded = [
            name
            for name, column in cells.items()
            if pa.types.is_string(column.type) and len(column[:_SAMPLE].unique()) < _SAMPLE // 2
        ]
        path = self._scratch.path / f"{next(self._numbers)}.parquet"
        with self._scratch.writing():
            pq.write_table(
                pa.table(cells | {_ROW: block[len(roles)]}),
                path,
                use_dictionary=coded,
                column_encoding={_ROW: "DELTA_BINARY_PACKED"},
                compression="none",
                write_statistics=False,
            )
        return path

    def _copy(self, file: Member) -> Path:
        path = self._scratch.path / f"{next(self._numbers)}.parquet"
        with unzipped(file) as source, self._scratch.writing(), path.open("wb") as target:
            shutil.copyfileobj(source, target)
        return path


def _as_numbers(role: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Scores that are all plain numbers, and labels that are all digits, as numbers. Later passes read those faster."""
    if pa.types.is_string(cells.type) and role in ("score", "clicked"):
        kind = pa.float64() if role == "score" else pa.int8()
        with suppress(pa.ArrowInvalid):
            cells[:_SAMPLE].cast(kind)  # A cast that fails is slow, so fail on a few.
            if role == "score" or not pc.any(pc.greater(pc.binary_length(cells), 1)).as_py():
                return cells.cast(kind)
    return cells


def _plain(column: str, kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"array_to_string({column}, '{LIST_SEPARATOR}')"
    return f"CAST({column} AS STRING)" if pa.types.is_nested(kind) else column


def _blocks(piece: Piece, names: tuple[str, ...], notes: list[str]) -> Iterator[pa.Table]:
    """A piece's rows a block at a time, each with its rows' numbers as the last column.

    The start, the end, and any block that is not plain go through the reader of small files.
    """

    def read(table: Table) -> pa.Table:
        notes.extend(table.notes)
        return as_arrow(table.frame[list(names)]).append_column(_ROW, pa.array(table.frame.index, pa.int64()))

    header, first = piece.start.header, piece.start.rest_from
    if piece.file is None or header is None or first is None:
        yield read(piece.read())
        return
    yield read(piece.start)
    for cells, odd, is_last in _text_blocks(piece.file, header, first):
        if is_last and cells.num_rows > _LAST_ROWS and not odd:
            plain, cells = (
                cells.slice(0, cells.num_rows - _LAST_ROWS),
                cells.slice(cells.num_rows - _LAST_ROWS),
            )
        else:
            plain, cells = (cells.slice(0, 0), cells) if is_last or odd else (cells, cells.slice(0, 0))
        if _is_plain(plain, header):
            yield plain.select([*header.names, plain.num_columns - 1])
        else:
            cells = pa.concat_tables([plain, cells])
        if cells.num_rows or odd:
            yield read(header.table(_with_odd_rows(cells, odd, header), top=False, bottom=is_last))


def _text_blocks(file: Member, header: Header, first: int) -> Iterator[tuple[pa.Table, dict[int, str], bool]]:
    """A text file from its row `first`: each block's cells, its rows of another width, and whether it is the last."""
    dialect, odd = header.dialect, {}
    assert dialect is not None
    names = [str(place) for place in range(dialect.width)]

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    remedy = "Check its quotes. If it is not all in one encoding, set `encoding` or save it as CSV UTF-8."
    with formats.reading(header.file, remedy, pa.ArrowException), unzipped(file) as stream:
        reader = pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows_after_names=first - 1,
                encoding=dialect.encoding,
                block_size=BLOCK_BYTES,
                use_threads=False,  # so that rows are numbered
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char='"' if dialect.quoted else False,
                escape_char="\\" if dialect.escaped else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        block = reader.schema.empty_table().append_column(_ROW, pa.array([], pa.int64()))
        between: dict[int, str] = {}
        for batch in (batch for batch in reader if batch.num_rows):
            yield block, between, False
            numbers = np.arange(first, first + batch.num_rows + len(odd))
            numbers = (np.setdiff1d(numbers, list(odd), assume_unique=True) if odd else numbers)[
                : batch.num_rows
            ]
            first = int(numbers[-1]) + 1
            block = pa.table(batch).append_column(_ROW, pa.array(numbers))
            between = {number: odd.pop(number) for number in list(odd) if number < first}
        yield block, between | odd, True


def _is_plain(cells: pa.Table, header: Header) -> bool:
    """Whether `Header.table` would leave some rows as they are."""
    if header.changes_cells:
        return False
    columns, last = cells.columns[:-1], max(header.names)
    if last >= len(columns) or not header.cells[last].strip():
        return False
    empty = pc.equal(pc.utf8_trim_whitespace(columns[min(header.names)]), "")
    tests = [pc.equal(columns[last], header.cells[last])]
    if pc.any(empty).as_py():
        tests.append(pc.equal(pc.utf8_trim_whitespace(columns[last].filter(empty)), ""))
    for place, column in enumerate(columns):
        if place not in header.names:
            tests.append(pc.not_equal(column, ""))
        elif any(mark in text for text in map(_bytes_of, column.chunks) for mark in (b"'", b'"', b"\n")):
            tests.append(pc.match_substring_regex(column, "^'|^ +\"|\n"))
    return not any(pc.any(test).as_py() for test in tests)


def _bytes_of(cells: pa.StringArray) -> bytes:
    return bytes(cells.buffers()[2] or b"")


def _with_odd_rows(cells: pa.Table, odd: Mapping[int, str], header: Header) -> pd.DataFrame:
    frame = cells.to_pandas().set_index(_ROW).rename(columns=int)
    if odd and header.dialect:
        rows = formats.text_cells("\n".join(odd.values()) + "\n", header.dialect, header.file)
        frame = pd.concat([frame, rows.set_axis(pd.Index(list(odd), name=_ROW))]).sort_index()
    return frame.reindex(columns=range(max(frame.shape[1], max(header.names) + 1))).astype("str")
