"""The dashboard in a real browser, beside the least that Streamlit can do."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page

from benchmarks.browser import CHROMIUM, chromium, dashboard, live_slider, new_page, server, settle
from benchmarks.harness import Row
from benchmarks.logs import write_large_log

FLOOR_APP = """
import plotly.graph_objects as go, streamlit as st
st.title("Floor")
@st.fragment
def chart():
    value = st.slider("Value", 0, 100, 50)
    st.plotly_chart(go.Figure(go.Bar(y=[(value * i) % 17 for i in range(10)])), key="chart")
chart()
"""
# From the next key press or drag until the last change to a chart, an answer or the run state has been drawn.
STOPWATCH = """dragging => {
    const app = document.querySelector('[data-testid=stApp]');
    window.stopped = new Promise((done, fail) => {
        let start, last;
        setTimeout(() => fail(new Error('Nothing was repainted')), 20000);
        const begin = () => { start ??= performance.now(); };
        const kinds = dragging ? ['pointermove'] : ['keydown', 'pointerdown'];
        for (const kind of kinds) addEventListener(kind, begin, {capture: true, once: true});
        const watcher = new MutationObserver(changes => {
            const state = changes.some(change => change.attributeName == 'data-test-script-state');
            if (state || changes.some(change => change.target.closest?.('.js-plotly-plot, .answer')))
                requestAnimationFrame(() => setTimeout(() => { last = performance.now(); }));
        });
        watcher.observe(app, {subtree: true, childList: true, attributes: true});
        const timer = setInterval(() => {
            if (app.dataset.testScriptState == 'notRunning' && performance.now() - last > 400) {
                clearInterval(timer); watcher.disconnect(); done((last - start) / 1000);
            }
        }, 50);
    });
}"""
NEXT_ANSWER = """() => {
    const answer = () => document.querySelector('.answer')?.textContent, earlier = answer();
    window.answered = new Promise((done, fail) => addEventListener('pointerdown', () => {
        const start = performance.now();
        setTimeout(() => fail(new Error('No new answer came')), 60000);
        const look = () => answer() && answer() != earlier
            ? done((performance.now() - start) / 1000) : requestAnimationFrame(look);
        look();
    }, {capture: true, once: true}));
}"""
DRAGS = {
    "Audit threshold": ("fairness?data=demo", "threshold"),
    "Audit threshold, by category": ("fairness?data=demo&within=category", "threshold"),
    "Delivery's k": ("delivery?data=demo", "k"),
    "Personality's k": ("comparison?data=demo&comparison=What+personality+is+worth", "k"),
    "A fix's strength": ("mitigation?data=demo", "strength"),
    "A fix's threshold": ("mitigation?data=demo", "threshold"),
    "Every method's strength": ("mitigation?data=demo&mitigation=All+methods", "strength"),
    "A new model's k": ("diff?data=demo", "k"),
}
"""The sliders that move the page while they are held."""
SLIDERS = {
    "A trait": ("personality?data=demo&personality=What+if", "Openness", "ArrowRight"),
    "Inf-FS's share": (
        "comparison?data=demo&details=True&selection=True",
        "Share of features kept",
        "ArrowLeft",
    ),
}
PAGES = (
    "dataset",
    "personality",
    "comparison",
    "fairness",
    "scan",
    "delivery",
    "drift",
    "mitigation",
    "diff",
)
METHODS = ("SMOTE", "Reweighing", "Group thresholds", "Equalized odds", "Predictive parity")
METHODS += ("Pairwise regulariser", "Debiased embeddings", "Unaware")
PRESSES = 13
AT_SCALE = ("Audit threshold", "Audit threshold, by category", "Delivery's k")
LARGE = 10_000_000


def repaint(page: Page, act: Callable[[], None], dragging: bool = False) -> float:
    page.evaluate(STOPWATCH, dragging)
    act()
    return page.evaluate("window.stopped")


def slider(browser: Browser, work: str, url: str, label: str, key: str, floor_url: str) -> Row:
    """Medians over presses that each reach a new value, taken in turn here and in the one-chart app."""
    with new_page(browser) as ours, new_page(browser) as floor:
        for page, address, name in ((ours, url, label), (floor, floor_url, "Value")):
            page.goto(address)
            settle(page)
            page.get_by_role("slider", name=name).focus()
        times = [
            [repaint(p, lambda p=p: p.keyboard.press(key)) for p in (ours, floor)] for _ in range(PRESSES)
        ]
    return beside_floor(work, times)


def drag(browser: Browser, work: str, url: str, setting: str, floor_url: str) -> Row:
    """Medians over moves of a held thumb, in turn with key presses in the one-chart app."""
    with new_page(browser) as ours, new_page(browser) as floor:
        floor.goto(floor_url)
        settle(floor)
        floor.get_by_role("slider").focus()
        began = time.perf_counter()
        ours.goto(url)
        thumb = live_slider(ours, setting)
        ready = time.perf_counter() - began
        settle(ours)
        box = thumb.bounding_box()
        places = [
            (box["x"] + box["width"] * (step + 1) / (PRESSES + 3), box["y"] + 8)
            for step in range(PRESSES + 1)
        ]
        ours.mouse.move(*places[0])
        ours.mouse.down()
        settle(ours)
        times = [
            (
                repaint(ours, partial(ours.mouse.move, *place), True),
                repaint(floor, partial(floor.keyboard.press, "ArrowLeft")),
            )
            for place in places[1:]
        ]
    seconds, least = map(statistics.median, zip(*times, strict=True))
    note = f"live {ready:.1f} s after the page is asked for"
    return Row(work, seconds, "a one-chart app", least, "5× faster", 5 * seconds <= least, note=note)


def beside_floor(work: str, pairs: list[list[float]]) -> Row:
    seconds, floor = map(statistics.median, zip(*pairs, strict=True))
    return Row(work, seconds, "a one-chart app", floor, "within 1.5×", seconds <= 1.5 * floor)


def floor_app(folder: Path) -> AbstractContextManager[str]:
    """A server for the one-chart app."""
    (folder / "floor.py").write_text(FLOOR_APP)
    options = ["--server.headless=true", "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    return server([sys.executable, "-m", "streamlit", "run", "floor.py", *options], folder, "--server.port")


def until_answered(page: Page, target: Locator) -> float:
    """From a click to the frame in which the page's first answer has changed. Then the page is left to settle."""
    page.evaluate(NEXT_ANSWER)
    target.click()
    seconds = page.evaluate("window.answered")
    settle(page)
    return seconds


def first_visits(browser: Browser, folder: Path) -> Iterator[Row]:
    """The shop's pages in the menu's order, after the overview."""
    with dashboard(folder) as address, new_page(browser) as page:
        page.goto(address)
        settle(page)
        for path in PAGES:
            seconds = until_answered(page, page.locator(f".st-key-menu a[href*='{path}']"))
            yield Row(f"First visit to {path}", seconds, goal="3 s", met=seconds <= 3)


def sliders(browser: Browser, folder: Path, floor: str) -> Iterator[Row]:
    with dashboard(folder) as address:
        for work, (path, setting) in DRAGS.items():
            yield drag(browser, f"{work}, 36,000 rows", f"{address}/{path}", setting, floor)
        for work, (path, label, key) in SLIDERS.items():
            yield slider(browser, f"{work}, 36,000 rows", f"{address}/{path}", label, key, floor)
    with dashboard(folder, write_large_log(folder / "log.parquet", LARGE, LARGE // 20)) as address:
        for work in AT_SCALE:
            path, setting = DRAGS[work]
            url = f"{address}/{path.replace('data=demo', 'data=log.parquet')}"
            yield drag(browser, f"{work}, 10M rows", url, setting, floor)


def toggles(browser: Browser, folder: Path) -> Iterator[Row]:
    """Each method switched on for the demo's Consumer Electronics, and then again."""
    first, again = {}, []
    with dashboard(folder) as address, new_page(browser) as page:
        page.goto(f"{address}/mitigation?data=demo&only=category%3DConsumer+Electronics&methods=")
        settle(page)
        for method in METHODS:
            pill = page.get_by_role("button", name=method, exact=True)
            seconds = [until_answered(page, pill) for _ in range(4)]
            first[method] = seconds[0]
            again.append(seconds[2])
    slowest, repeated = max(first, key=first.get), statistics.median(again)
    note = f"{slowest}; the median is {statistics.median(first.values()):.1f} s"
    yield Row(
        "Slowest first toggle of a method", first[slowest], goal="3 s", met=first[slowest] <= 3, note=note
    )
    yield Row("A repeated toggle", repeated, goal="300 ms", met=repeated <= 0.3)


def run() -> Iterator[Row]:
    if not CHROMIUM:
        raise SystemExit("The pages benchmark needs chromium on PATH, or a browser named in ADSCORE_BROWSER.")
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        with floor_app(folder) as floor:
            yield from sliders(browser, folder, floor)
        yield from first_visits(browser, folder)
        yield from toggles(browser, folder)
