"""Every view of every page, run without a browser."""

import html
import json
import re
from dataclasses import replace

import pytest

import adscore
from adscore import write_study
from adscore.question import OPTIONS

PAGES = [
    "overview",
    "dataset",
    "personality",
    "comparison",
    "fairness",
    "scan",
    "delivery",
    "drift",
    "mitigation",
    "diff",
    "report",
]
STUDY_ONLY = "needs a study"
REFUSALS = {
    "log.csv": {"personality": STUDY_ONLY, "comparison": STUDY_ONLY},
    "parts": {"personality": STUDY_ONLY, "comparison": STUDY_ONLY},
    "compas.csv": {"personality": STUDY_ONLY, "comparison": STUDY_ONLY, "delivery": "no column 'category'"},
    "no-labels.csv": {"personality": STUDY_ONLY, "comparison": STUDY_ONLY},
}
"""By data and page, the only refusal that is right. Everything else must be answered."""


@pytest.fixture(scope="module")
def visit(tmp_path_factory, make_log, offer, open_page):
    folder = tmp_path_factory.mktemp("data")
    write_study(adscore.demo_study(40, ads=60), folder / "small")
    make_log().to_csv(folder / "log.csv", index=False)
    make_log(seed=1).to_csv(folder / "other.csv", index=False)
    make_log(3, 2)[["clicked", "score", "gender"]].to_csv(folder / "tiny.csv", index=False)
    make_log().assign(clicked=0, gender="F").to_csv(folder / "no-clicks.csv", index=False)
    make_log().rename(columns={"score": "model A"}).drop(columns="ad").to_csv(folder / "odd.csv", index=False)
    make_log(20, 10)[["person", "ad", "clicked"]].to_csv(folder / "bare-study.csv", index=False)
    (folder / "parts").mkdir()
    make_log().to_parquet(folder / "parts" / "0.parquet")
    for path in sorted(folder.iterdir()):
        offer(path)
    return open_page


def refusals(app):
    return [alert.value for alert in (*app.error, *app.warning) if alert.icon != ":material/warning:"]


def check_answered(app, data, page):
    """A page answers valid data. It may refuse only what REFUSALS lists."""
    allowed = REFUSALS.get(data, {}).get(page)
    assert [text for text in refusals(app) if not (allowed and allowed in text)] == []
    assert answers(app) or refusals(app)


def checked(app):
    assert not app.exception, "the page failed; its traceback is in the captured output"
    return app


def answers(app):
    return html.unescape(
        " ".join(block.proto.body for block in app.get("html") if 'class="answer"' in block.proto.body)
    )


def views(visit, page, **settings):
    app = visit(page, **settings)
    yield app
    for group in (group for group in app.get("button_group") if group.label == "View"):
        for name in group.options[1:]:
            yield visit(page, **settings, **{group.key.removeprefix("widget-"): name})


@pytest.mark.parametrize("page", PAGES)
def test_every_view_of_the_demo_answers_and_says_that_it_is_synthetic(visit, page):
    for app in views(visit, page, data="small"):
        check_answered(app, "small", page)
        assert "Synthetic" in app.main.caption[0].value


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("data", ["log.csv", "parts"])
def test_a_predictions_table_is_answered(visit, page, data):
    for app in views(visit, page, data=data):
        check_answered(app, data, page)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("data", ["tiny.csv", "no-clicks.csv", "bare-study.csv"])
def test_data_that_cannot_say_gets_a_reason_and_no_verdict(visit, page, data):
    for app in views(visit, page, data=data):
        assert answers(app) or refusals(app)
        if page in ("fairness", "scan", "delivery"):
            assert not re.search(
                'data-verdict="(yes|no)"><p class="lead">(?!No, this data cannot)', answers(app)
            )


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("data", ["ads16-partial", "drug-use", "sts", "compas/compas.csv"])
def test_real_data_works_on_every_page(visit, offer, reference, page, data):
    name = offer(reference / data)
    for app in views(visit, page, data=name):
        check_answered(app, name, page)


def test_a_users_own_scores_are_not_called_out_of_sample(visit):
    def small_print(data):
        return " ".join(caption.value for caption in visit("overview", data=data).main.caption)

    assert "Every figure is out of sample" in small_print("small")
    assert "out of sample" not in small_print("log.csv")
    assert "scores in log.csv" in small_print("log.csv")
    assert "count rows, as there is no person column" in small_print("tiny.csv")


def test_a_column_can_be_mapped_after_an_error_that_names_it(visit, make_log):
    app = visit("fairness", data="odd.csv")
    assert "odd.csv has no 'score' column" in app.error[0].value
    checked(app.selectbox("role-top-score").select("model A").run())
    assert adscore.audit(make_log()).answer.detail in answers(app)


def test_settings_live_in_the_url_and_carry_across_pages(visit):
    app = visit("fairness", data="log.csv", threshold="0.4321")
    checked(app.multiselect("widget-by").set_value(["region"]).run())
    checked(app.switch_page("../../pages/scan.py").run())
    assert "0.4321" in " ".join(caption.value for caption in app.caption)
    assert {"data", "by", "threshold"} <= set(app.query_params)
    assert "region" in answers(checked(app.switch_page("../../pages/delivery.py").run()))


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_a_mangled_url_falls_back_and_opens_no_other_path(visit, tmp_path, make_log, page):
    names = f"{' '.join(OPTIONS)} age_bands seed folds model split features methods strength person"
    assert answers(visit(page, data="small", **dict.fromkeys(names.split(), "nan")))
    make_log().to_csv(tmp_path / "private.csv")
    app = visit("dataset", data=str(tmp_path / "private.csv"))
    assert "is not open here" in app.warning[0].value


def test_the_published_figures_stand_beside_ours_on_ads16(visit, offer, tmp_path):
    offer(write_study(replace(adscore.demo_study(40, ads=60), name="ADS-16"), tmp_path / "ads16"))
    table = next(
        b.proto.body
        for b in visit("comparison", data="ads16", details="True").get("html")
        if "Published" in b.proto.body
    )
    assert "0.519" in table
    assert "0.534" in table


def test_reading_images_without_the_extra_says_so_and_goes_on(visit, monkeypatch):
    def refuse(study):
        raise adscore.InputError("Reading images needs the vision extra.")

    monkeypatch.setattr("adscore.media.annotate", refuse)
    app = visit("fairness", data="small", read_images="True")
    assert "vision extra" in app.warning[0].value
    assert "omen" in answers(app)


def test_a_method_replaces_one_that_it_does_not_combine_with(visit):
    app = visit("mitigation", data="small", methods="thresholds")
    pills = next(group for group in app.get("button_group") if group.label == "Methods")
    checked(pills.set_value(["thresholds", "equalized_odds"]).run())
    assert app.session_state["widget-methods"] == ["equalized_odds"]


def test_a_column_mapping_stays_with_its_table(visit):
    app = visit("diff", data="odd.csv")
    checked(app.selectbox("role-top-score").select("model A").run())
    checked(app.selectbox("widget-data").select("log.csv").run())
    assert "columns" not in app.query_params
    checked(app.selectbox("widget-new").select("odd.csv").run())
    assert "clicks stay the same" in answers(app)
    checked(app.selectbox("widget-data").select("odd.csv").run())
    assert not app.error and "columns" in app.query_params


def test_settings_hold_while_their_panel_is_closed(visit):
    for panel in ({}, {"settings": "True"}):
        app = visit("fairness", data="small", model="popularity", by="age", age_bands="30", **panel)
        assert "popularity model" in " ".join(caption.value for caption in app.main.caption)
        assert "aged over 30" in answers(app)
        assert bool(app.sidebar.number_input) == bool(panel)


def test_a_log_is_never_set_against_a_synthetic_shop(visit):
    offered = next(box for box in visit("diff", data="log.csv").selectbox if box.label == "New model").options
    assert "other.csv" in offered and "shop" not in offered


def test_a_long_table_gives_small_p_values_two_digits_and_not_four_zeros(visit):
    columns = json.loads(visit("scan", data="log.csv", tests="True").dataframe[0].proto.columns)
    assert columns["p, adjusted"]["type_config"]["format"] == "%.2g"


def test_a_tuned_whole_number_is_read_back_from_the_url(visit):
    app = visit("fairness", data="small", model="boosting", tuned="leaves=21", audit="Ranking", folds="2")
    assert answers(app) and not refusals(app)
