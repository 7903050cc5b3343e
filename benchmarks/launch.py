"""From starting the server to a page, beside the first release and beside the least that Streamlit can do."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.browser import chromium, dashboard, new_page, server
from benchmarks.harness import Row
from benchmarks.logs import write_large_log
from benchmarks.pages import LARGE, beside_floor, floor_app
from benchmarks.peers import first_release

LAUNCHES = 7
FIRST_CHART = "[...document.querySelectorAll('.main-svg')].some(svg => svg.checkVisibility())"
THREE_ANSWERS = "[...document.querySelectorAll('.answer')].filter(one => one.checkVisibility()).length == 3"
Start = Callable[[], AbstractContextManager[str]]


def launch(browser: Browser, start: Start, path: str = "", until: str = FIRST_CHART) -> float:
    """From starting the server until something is on screen, in a browser that is open but has nothing cached."""
    with new_page(browser) as page:
        began = time.perf_counter()
        with start() as address:
            page.goto(f"{address}/{path}")
            page.wait_for_function(until)
            return time.perf_counter() - began


def beside_release(browser: Browser, folder: Path, work: str, ours: str, theirs: str, *paths: Path) -> Row:
    """From launch to a page's first chart, in turn with the first release on the same libraries."""
    old = first_release()
    (old / "pages" / "__init__.py").touch()  # Without it, Python would prefer this checkout's pages.
    command = ["env", f"PYTHONPATH={old}", sys.executable, "-m", "adscore", *paths, "--no-browser"]
    starts = (partial(dashboard, folder, *paths), ours), (partial(server, command, folder), theirs)
    times = [[launch(browser, *start) for start in starts] for _ in range(LAUNCHES)]
    seconds, released = map(statistics.median, zip(*times, strict=True))
    note = f"earlier in {sum(new < old for new, old in times)} of {LAUNCHES} turns"
    return Row(work, seconds, "the first release", released, "no later", seconds <= released, note=note)


def three_answers(browser: Browser, folder: Path) -> Row:
    """From launch to the shop's three answers, in turn with the one-chart app's launch to its chart."""
    ours, floor = partial(dashboard, folder), partial(floor_app, folder)
    times = [[launch(browser, ours, until=THREE_ANSWERS), launch(browser, floor)] for _ in range(LAUNCHES)]
    return beside_floor("All three answers", times)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        yield beside_release(browser, folder, "The opening page", "", "")
        yield beside_release(browser, folder, "The audit of the demo", "fairness?data=demo", "fairness")
        for rows in (36_000, LARGE):
            log = write_large_log(folder / f"{rows}.parquet", rows, rows // 20)
            yield beside_release(browser, folder, f"The audit of {rows:,} rows", "fairness", "fairness", log)
        yield three_answers(browser, folder)
