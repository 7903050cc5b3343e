"""Results go to standard output; notes and progress go to standard error."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from adscore.charts.tables import readable
from adscore.data.export import to_csv
from adscore.progress import Progress, silent

ROWS_PRINTED = 300


def say(*sentences: str) -> None:
    """Notes, one a line."""
    for sentence in filter(None, sentences):
        print(sentence, file=sys.stderr)


def show(
    table: pd.DataFrame,
    options: Namespace,
    columns: Sequence[str] | None = None,
    formats: Mapping[str, str] | None = None,
    most: int = ROWS_PRINTED,
) -> None:
    """Print or write a table. The readable form has only `columns`, and `most` rows."""
    out = getattr(options, "out", None)
    kind = getattr(options, "format", "table" if out is None else "json" if out.suffix == ".json" else "csv")
    if kind == "csv":
        text = to_csv(table)
    elif kind == "json":
        defined = table.replace([np.inf, -np.inf], np.nan)
        text = json.dumps(defined.astype(object).where(defined.notna(), None).to_dict("records")) + "\n"
    else:
        text = (
            pd.DataFrame(readable(table.head(most), columns, formats or {}).as_text()).to_string(index=False)
            + "\n"
        )
        if len(table) > most:
            say(f"These are the first {most} of {len(table):,} rows. --format csv prints them all.")
    if out:
        out.write_bytes(text.encode())
        say(f"Wrote {out}.")
    else:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()


@contextmanager
def progress_line() -> Iterator[Progress]:
    """One line that rewrites itself, if someone is watching."""
    if not sys.stderr.isatty():
        yield silent
        return
    try:
        yield lambda share, step: print(f"\r\x1b[K{share:4.0%} {step}", end="", file=sys.stderr, flush=True)
    finally:
        print("\r\x1b[K", end="", file=sys.stderr)
