"""Choose how to read a predictions table: in memory, through DuckDB, or on Spark."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from adscore.data.predictions import load_predictions
from adscore.logs.frame import FrameLog
from adscore.logs.log import Log

LARGE_TEXT = 50 * 2**20
"""Bytes past which a CSV file is streamed, and so read strictly."""
LARGE_PACKED = 10 * 2**20
"""The same for Parquet and gzip."""


def open_log(
    source: Any,
    columns: Mapping[str, str] | None = None,
    *,
    keep: Sequence[str] | None = None,
    delimiter: str = ",",
    click_from: float | None = None,
) -> Log:
    """Open a DataFrame, a file, a folder of files or a Spark DataFrame, once, for any number of audits.

    `columns` maps our names to the table's. `keep` names the only attributes that will be used.
    `delimiter` is that of streamed CSV files; smaller files' is detected. `click_from` is the lowest
    rating that is a click.
    """
    if isinstance(source, Log):
        return source
    if type(source).__module__.startswith("pyspark.sql"):
        from adscore.logs.spark import SparkLog

        return SparkLog(source, columns, click_from)
    if isinstance(source, str | PathLike) and is_streamed(Path(source)):
        from adscore.logs.files import FileLog

        return FileLog(Path(source), columns, delimiter, click_from)
    return FrameLog(load_predictions(source, columns, keep=keep, click_from=click_from))


def is_streamed(path: Path) -> bool:
    """Whether a path is read through DuckDB and never held whole."""
    suffix = path.suffix.lower()
    if not path.is_file() or suffix == ".xlsx":
        return path.is_dir()
    return path.stat().st_size > (LARGE_PACKED if suffix in (".parquet", ".gz") else LARGE_TEXT)
