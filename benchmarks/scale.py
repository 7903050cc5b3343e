"""Time and peak memory from 1M to 100M rows, each in a process of its own. Needs 10 GB of disk."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, in_process
from benchmarks.logs import write_large_log

ROWS_A_PERSON = 20
TIMED = """
import time, adscore, duckdb, pandas, scipy.special
start = time.perf_counter()
adscore.{call}
print(time.perf_counter() - start)
"""


def run() -> Iterator[Row]:
    before: dict[str, float] = {}
    for rows in (1_000_000, 10_000_000, 100_000_000):
        for suffix, calls in (("parquet", ("audit", "scan")), ("csv", ("audit",))):
            with tempfile.TemporaryDirectory() as folder:
                write_large_log(Path(folder) / f"log.{suffix}", rows, rows // ROWS_A_PERSON)
                for call in calls:
                    printed, peak = in_process(TIMED.format(call=f"{call}({folder!r})"))
                    work, seconds = f"{call.capitalize()} of {suffix}", float(printed)
                    growth = seconds / before[work] if work in before else None
                    before[work] = seconds
                    yield Row(
                        f"{work}, {rows // 10**6}M rows",
                        seconds,
                        goal="≤ 12× for 10× the rows; 2 GB",
                        met=peak < 2000 and (growth or 0) <= 12,
                        peak_mb=peak,
                        note=f"{growth:.1f}×" if growth else "",
                    )
