"""Time and peak memory from 1M to 100M rows, each in a process of its own. Needs 10 GB of disk."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, from_cold
from benchmarks.logs import write_large_log
from benchmarks.peers import first_release

ROWS_A_PERSON = 20
MOST_ROWS = 100_000_000


def long_scan(folder: Path) -> Iterator[Row]:
    write_large_log(folder / "log.parquet", MOST_ROWS, MOST_ROWS // ROWS_A_PERSON)
    call = f"adscore.scan({str(folder)!r})"
    (seconds, peak), (released, _) = from_cold(call), from_cold(call, first_release())
    met = released >= 3 * seconds
    yield Row("Scan of 100M rows", seconds, "the first release", released, "3× faster", met, peak)


def run() -> Iterator[Row]:
    before: dict[str, float] = {}
    for rows in (1_000_000, 10_000_000, MOST_ROWS):
        for suffix, calls in (("parquet", ("audit", "scan")), ("csv", ("audit",))):
            with tempfile.TemporaryDirectory() as folder:
                write_large_log(Path(folder) / f"log.{suffix}", rows, rows // ROWS_A_PERSON)
                for call in calls:
                    code = f"adscore.{call}({folder!r})"
                    work, (seconds, peak) = f"{call.capitalize()} of {suffix}", from_cold(code)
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
    with tempfile.TemporaryDirectory() as folder:
        yield from long_scan(Path(folder))
