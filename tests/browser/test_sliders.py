"""A slider moves the page while it is held, to what Python answers at that stop."""

import pandas as pd
import pytest

import adscore
from adscore.cli import main
from benchmarks import browser as drive
from benchmarks.changes import blurred
from tests.browser.answers import all_methods


@pytest.fixture(scope="module")
def log(make_log):
    log = make_log(300, men_scores=1.5)
    return log.assign(time=pd.Timestamp("2025-01-15") + pd.to_timedelta(log.index % 3 * 30, "D"))


def old(log):
    return blurred(log, 1.0, [0])


@pytest.fixture(scope="module")
def address(browser, log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sliders")
    log.assign(score_old=old(log)["score"]).to_parquet(folder / "log.parquet")
    with drive.dashboard(folder, folder / "log.parquet") as address:
        yield address


def hold_at(visitor, setting, share):
    """Drag the thumb part of the way along the slider, keep it held, and give the value beside it."""
    slider = drive.live_slider(visitor.page, setting)
    box = slider.bounding_box()
    mouse, y = visitor.page.mouse, box["y"] + box["height"] / 2
    mouse.move(box["x"] + box["width"] / 2, y)
    slider.evaluate("input => input.prepare()")  # Pointing at it draws any pictures that are lacking.
    mouse.down()
    mouse.move(box["x"] + box["width"] * share, y, steps=5)
    visitor.settled()
    label = slider.get_attribute("aria-valuetext").split()[0]
    return float(label[:-1]) / 100 if label.endswith("%") else float(label)


def test_pictures_are_drawn_ahead_when_a_page_arrives_all_at_once(arrive, address):
    for _ in range(3):  # After the first visit, Python has every frame at hand.
        visitor = arrive(address).open("mitigation?methods=thresholds")
        drive.live_slider(visitor.page, "threshold")
        assert visitor.page.evaluate("adscoreFrames.get('threshold').pictures.size") > 10


def on_screen(visitor):
    """The answer, the table, and the words and shapes of the charts."""
    drawn = visitor.page.locator(
        "[data-testid=stMain] .main-svg :is(.cartesianlayer, .shapelayer, .infolayer) :is(text, path)"
    ).evaluate_all(
        """marks => marks.filter(mark => mark.checkVisibility() && mark.getBoundingClientRect().width)
            .map(mark => [mark.textContent, mark.getAttribute('d'), mark.getAttribute('transform')].join())"""
    )
    return visitor.answer, visitor.page.locator("[data-live=table]").inner_text(), set(drawn)


@pytest.mark.parametrize(
    ("page", "setting", "ask"),
    [
        ("fairness", "threshold", lambda log, value: adscore.audit(log, threshold=value)),
        ("delivery", "k", lambda log, value: adscore.delivery(log, k=int(value))),
        ("drift", "threshold", lambda log, value: adscore.drift(log, threshold=value)),
        ("diff", "k", lambda log, value: adscore.diff(old(log), log, k=int(value))),
        (
            "diff?shown=From+a+threshold",
            "threshold",
            lambda log, value: adscore.diff(old(log), log, threshold=value),
        ),
        (
            "mitigation?methods=thresholds",
            "threshold",
            lambda log, value: adscore.fit_policy(log, threshold=value),
        ),
        (
            "mitigation?mitigation=All+methods",
            "strength",
            lambda log, value: all_methods(log, strength=value),
        ),
    ],
)
def test_a_drag_shows_what_a_release_confirms_and_back_undoes(arrive, address, log, page, setting, ask):
    visitor = arrive(address, viewport={"width": 1366, "height": 2600}).open(page)
    before = on_screen(visitor)

    value = hold_at(visitor, setting, 0.15)
    held = on_screen(visitor)
    assert f"{setting}=" not in visitor.page.url
    assert ask(log, value).answer.detail in visitor.answer
    assert held[2] != before[2]
    assert visitor.page.locator(".js-plotly-plot > .picture").count()

    visitor.page.mouse.up()
    visitor.page.wait_for_url(f"**{setting}={value:g}**")
    assert on_screen(visitor.settled()) == held

    hold_at(visitor, setting, 0.9)
    visitor.page.mouse.up()
    assert on_screen(visitor.settled().back().back()) == before


def test_a_chart_that_is_scrolled_to_during_a_drag_is_up_to_date(arrive, address):
    visitor = arrive(address, viewport={"width": 1366, "height": 700}).open("fairness")
    hold_at(visitor, "threshold", 0.15)
    chart = visitor.page.locator(".st-key-chart-gaps")
    chart.scroll_into_view_if_needed()
    held = on_screen(visitor.settled())
    visitor.page.mouse.up()
    visitor.page.wait_for_url("**threshold=**")
    assert on_screen(visitor.settled()) == held


def test_each_of_two_sliders_keeps_the_others_value(arrive, address, log):
    visitor = arrive(address).open("mitigation?methods=thresholds")
    strength = hold_at(visitor, "strength", 0.6)
    visitor.page.mouse.up()
    visitor.page.wait_for_url("**strength=**")
    threshold = hold_at(visitor.settled(), "threshold", 0.3)
    assert adscore.fit_policy(log, threshold=threshold, strength=strength).answer.detail in visitor.answer


def test_the_reports_slider_works_offline(browser, log, tmp_path):
    log.to_parquet(tmp_path / "log.parquet")
    main(["report", str(tmp_path / "log.parquet"), "--by=gender", "--out", str(tmp_path / "report.html")])
    page = drive.new_page(browser, offline=True)
    page.goto((tmp_path / "report.html").as_uri())
    chart = page.locator(".st-key-chart-gaps .scatterlayer").first
    before = chart.inner_html()
    page.locator(".slider input").fill("20")
    threshold = float(page.locator(".slider output").inner_text().split()[0])
    page.locator("[data-live=answer]").get_by_text(
        adscore.audit(log, threshold=threshold).answer.detail
    ).wait_for()
    assert chart.inner_html() != before
