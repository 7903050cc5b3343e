"""Bytes to cells, for delimited text and Parquet. Nothing here knows what the cells mean."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

import pandas as pd
import pyarrow as pa

from adscore.data import limits
from adscore.data.study import LIST_SEPARATOR
from adscore.errors import InputError

SEPARATORS = ",;\t|"
TOO_BIG = "Split it. A predictions log of any size can be audited by its path, as CSV or Parquet."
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


def decode(data: bytes, file: str) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    text = data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text and "\0" in text:
        raise InputError(
            f"{file} is not a text table, or is UTF-16 without a byte-order mark. Save it as CSV UTF-8."
        )
    return str(text or "")


def separator(text: str) -> str:
    """What separates the cells."""
    import clevercsv

    sample = text[:_SAMPLE].replace(LIST_SEPARATOR, " ")  # a bar between spaces joins the items of one cell
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(SEPARATORS))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def text_cells(text: str, mark: str, file: str, rows: int | None = None) -> pd.DataFrame:
    """Every cell of a delimited file as text, title rows and header included."""
    if not text.strip():
        return pd.DataFrame()
    with reading(file, "Check its quotes, and that no row has more cells than the header.", csv.Error):
        start = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=mark, skipinitialspace=True)
        width = max(map(len, islice(start, 200))) + 1  # a spare column, for rows that end in a separator
        limits.check_shape(rows or max(text.count("\n"), text.count("\r")), width - 1, file)
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=mark,
            names=range(width),
            dtype=pd.ArrowDtype(pa.string()),  # four times as fast as `str`, which goes through Python
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,  # in chunks, the parser cuts a row that is too long without a word
            nrows=rows,
        ).astype("str")


def parquet_frame(data: bytes, file: str, rows: int | None = None) -> pd.DataFrame:
    """A Parquet file's columns, with their types."""
    import pyarrow.parquet as pq

    with reading(file, "Write the Parquet file again.", pa.ArrowException):
        meta = pq.read_metadata(io.BytesIO(data))
        limits.check_shape(meta.num_rows, meta.num_columns, file)
        size = sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
        limits.check_bytes(size, limits.MAX_TABLE_BYTES, file, TOO_BIG)
        # As dictionaries, a long text that many rows repeat is held once.
        names = [meta.schema.column(index).path for index in range(meta.num_columns)]
        table = pq.ParquetFile(io.BytesIO(data), read_dictionary=names).read().slice(0, rows)
        table.validate(full=True)
        kept = [
            index for index, name in enumerate(table.column_names) if not name.startswith("__index_level")
        ]
        return table.select(kept).to_pandas(ignore_metadata=True, integer_object_nulls=True)


def parquet_names(stream: IO[bytes], file: str) -> list[str]:
    """A Parquet file's column names, without reading its rows."""
    import pyarrow.parquet as pq

    with reading(file, "Write the Parquet file again.", pa.ArrowException):
        return pq.read_schema(stream).names
