"""Bytes to cells, for delimited text and Parquet. Nothing here knows what the cells mean."""

import csv
import gzip
import io
import re
import statistics
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, Literal

import pandas as pd
import pyarrow as pa

from adscore.data import limits
from adscore.data.study import LIST_SEPARATOR
from adscore.errors import InputError

SEPARATORS = ",;\t|"
TOO_BIG = "Split it. A predictions log of any size can be audited by its path, as CSV or Parquet."
_ENCODINGS = (
    *("utf-16", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "cp949", "gb18030", "big5hkscs", "koi8-r"),
)
_SAMPLE = 10_000
_STREAM_ERRORS = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, RuntimeError)


@contextmanager
def reading(file: str, remedy: str, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's complaint about a damaged file into an InputError."""
    complaints: tuple[type[BaseException], ...] = (*_STREAM_ERRORS, ValueError, *errors)
    try:
        yield
    except InputError:
        raise
    except complaints as error:
        reason = getattr(error, "strerror", None) or str(error).strip()[:150] or "it is damaged"
        raise InputError(f"{file} cannot be read ({reason}). {remedy}") from error


def gunzip(data: bytes, file: str) -> bytes:
    """A gzip file's content; other bytes as they are."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    with reading(file, "Compress it again."), gzip.open(io.BytesIO(data)) as stream:
        limits.check_bytes(stream.seek(limits.MAX_TABLE_BYTES + 1), limits.MAX_TABLE_BYTES, file, TOO_BIG)
        stream.seek(0)
        return stream.read()


@dataclass(frozen=True)
class Dialect:
    """How a text file is written."""

    encoding: str
    separator: str
    quoted: bool = True
    """False for a tab-separated file whose quotes are ordinary characters."""
    escaped: bool = False
    """Whether a quote within quotes has a backslash before it, as Spark writes it."""
    width: int = 0
    """How many cells most rows have."""


def encoding_of(data: bytes) -> str:
    """UTF-8 if the bytes are that, and otherwise the likeliest encoding that a spreadsheet saves in."""
    with suppress(UnicodeDecodeError):
        data.decode()
        return "utf-8"
    import chardet

    # Numbers and ids say nothing about the encoding, and would drown the few words that do.
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), 2000)
    words = dict.fromkeys(
        cell for line in lines for cell in re.split(rb"[,;\t\r\n]", line) if not cell.isascii()
    )
    sample = data if b"\0" in data[:100] else b" ".join(words)
    ranked = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    # A short word fits several alike, and then the commonest is the likeliest.
    best = max(ranked, key=lambda found: found["confidence"] * (2 if found["encoding"] == "cp1252" else 1))
    return best["encoding"] or "cp1252"


def decode(data: bytes, file: str, encoding: str | None = None) -> str:
    """The text of a file."""
    with reading(file, "Set `encoding` to the one that it was saved in, or save it as CSV UTF-8."):
        text = data.decode(encoding or encoding_of(data)).removeprefix("\ufeff")
    if "\0" in text:
        raise InputError(
            f"{file} is not a text table, or is UTF-16 without a byte-order mark. Save it as CSV UTF-8."
        )
    return text


def dialect_of(text: str, encoding: str, separator: str | None) -> Dialect:
    """How a text's cells are separated, unless `separator` says, and how they are quoted."""
    if separator is None:
        import clevercsv

        # A bar between spaces joins the items of one cell.
        sample = text[:_SAMPLE].replace(LIST_SEPARATOR, " ")
        found = clevercsv.Sniffer().sniff(sample, delimiters=list(SEPARATORS))
        separator = found.delimiter if found and found.delimiter else ","
    lines = text[: 100 * _SAMPLE].splitlines()[:-1] if separator == "\t" and '"' in text else []
    plain = len({line.count("\t") for line in lines}) == 1 and any(line.count('"') % 2 for line in lines)
    # The pattern is slow on a long text, and few texts hold an escaped quote at all.
    escaped = '\\"' in text and re.search(
        rf'\\"[^"\r\n{re.escape(separator)}]|[^"]\\""[\r\n{re.escape(separator)}]', text
    )
    dialect = Dialect(encoding, separator, quoted=not plain, escaped=bool(escaped))
    widths = [width for width in _widths(_unescaped(text[:100_000], dialect), dialect) if width]
    return replace(dialect, width=statistics.mode(widths or [1]))


def _unescaped(text: str, dialect: Dialect) -> str:
    return re.sub(r'\\([\\"])', lambda found: found[1].replace('"', '""'), text) if dialect.escaped else text


def _widths(text: str, dialect: Dialect) -> list[int]:
    """How many cells each of the first rows has."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE
    lines = io.StringIO(text[:100_000], newline="")
    rows = csv.reader(lines, delimiter=dialect.separator, quoting=quoting, skipinitialspace=True)
    return [len(row) for row in islice(rows, 201)]


def text_cells(text: str, dialect: Dialect, file: str, rows: int | None = None) -> pd.DataFrame:
    """Every cell of a delimited file as text, title rows and header included; or the first `rows` of its start."""
    if not text.strip():
        return pd.DataFrame()
    text = _unescaped(text, dialect)
    with reading(file, "Check its quotes, and that no row has more cells than the header.", csv.Error):
        widths = _widths(text, dialect)
        rows = rows and min(rows, max(len(widths) - 1, 1))  # The last row of a file's start may be cut short.
        width = max(*widths, dialect.width) + 1  # a spare column, for rows that end in a separator
        limits.check_shape(rows or max(text.count("\n"), text.count("\r")), width - 1, file)
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=dialect.separator,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            names=range(width),
            dtype=pd.ArrowDtype(pa.string()),  # four times as fast as `str`, which goes through Python
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,  # in chunks, the parser cuts a row that is too long without a word
            nrows=rows,
        ).astype("str")


def parquet_table(stream: IO[bytes], file: str, rows: int | None = None) -> pa.Table:
    """A Parquet file's columns with their types, but without an index that pandas saved; or its first `rows`."""
    import pyarrow.parquet as pq

    with reading(file, "Write the Parquet file again.", pa.ArrowException):
        meta = pq.read_metadata(stream)
        # As dictionaries, a long text that many rows repeat is held once.
        paths = [meta.schema.column(index).path for index in range(meta.num_columns)]
        content = pq.ParquetFile(stream, metadata=meta, read_dictionary=[p for p in paths if "." not in p])
        if rows is None:
            limits.check_shape(meta.num_rows, meta.num_columns, file)
            size = sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
            limits.check_bytes(size, limits.MAX_TABLE_BYTES, file, TOO_BIG)
            table = content.read()
        else:
            first = islice(content.iter_batches(rows, range(min(meta.num_row_groups, 1))), 1)
            table = pa.Table.from_batches(first, content.schema_arrow)
        table.validate(full=True)
        return table.select(
            [at for at, name in enumerate(table.column_names) if not name.startswith("__index_level")]
        )
