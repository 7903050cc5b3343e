"""Does personality improve recommendations? The paper's experiment, its worth in clicks, and person × ad models."""

from typing import TYPE_CHECKING

import streamlit as st

import adscore
from adscore.presentation import paper as charts
from adscore.presentation.tables import heading, readable
from pages.parts import blocks, controls, navigation, recommenders, ui

if TYPE_CHECKING:
    from adscore.evaluation import Comparison

analysis = ui.analysis()


def chosen_selection() -> tuple[float, float]:
    """The share and α, from sliders side by side."""
    return (
        ui.number(st.slider, "Share of features kept", "share", 0.05, 1.0, 0.75, step=0.05),
        ui.number(st.slider, "α: spread (1) against redundancy (0)", "alpha", 0.0, 1.0, 0.5, step=0.05),
    )


def chosen_fitting() -> tuple[bool, bool]:
    """Whether Inf-FS is supervised, and whether the regularisation is tuned."""
    tuning = "Chooses each model's C inside the folds, for both arms. It takes about ten times as long."
    return (
        ui.switch("Supervised selection", "supervised", help="Ranks features by how they separate clicks."),
        ui.switch("Tune the regularisation", "tune_regularisation", help=tuning),
    )


@navigation.fragment
def selection(fitted: tuple[float, float], supervised: bool) -> None:
    """The sliders rank the features at once. The models are fitted again on request."""
    from adscore.evaluation import Rankings

    with st.container(horizontal=True, gap="large"):
        chosen, settings = chosen_selection(), analysis.settings
    ranking = analysis.run(Rankings, analysis.study, settings.folds, settings.seed, supervised).at(*chosen)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Run the experiment with these", type="primary", disabled=chosen == fitted):
            st.rerun()
        in_use = "The results on this page use a share of {:g} and an α of {:g}.".format(*fitted)
        blocks.note(ranking.attrs["summary"], in_use)
    left, right = st.columns(2, gap="medium")
    with left:
        blocks.chart(charts.ranking(ranking), "ranking")
    with right:
        blocks.result_table(readable(ranking), "inf-fs-ranking", ranking)


def experiment() -> None:
    """The paper's experiment: its curves first, and the rest on request."""
    settings = analysis.settings
    with ui.folded(True):
        fitted, (supervised, tuned) = chosen_selection(), chosen_fitting()
    options = {"share": fitted[0], "alpha": fitted[1], "supervised": supervised, "tune_regularisation": tuned}
    result = analysis.run(adscore.compare, analysis.study, settings.folds, settings.seed, **options)
    blocks.answer(result.answer)
    blocks.section(
        "The experiment of Roffo's “Towards Personality-Aware Recommendation”",
        f"Who clicks each category's ads, among {result.people:,} people? A higher curve is a better model."
        f"{controls.click_rule(analysis)}",
    )
    drawn = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        blocks.download(result.curves, "curves")
        detailed = ui.switch("Show all models, tests and settings", "details")
    with ui.folded(not detailed):
        model = ui.one_of(st.selectbox, "Curves of", "learner", result.table["model"].unique(), width=180)
    for column, curve in zip(drawn.columns(2), charts.CURVES, strict=True):
        with column:
            blocks.chart(charts.curves(result.curves[result.curves["model"] == model], curve), curve)
    if detailed:
        with st.container(horizontal=True, gap="large"):
            chosen_fitting()
        panel = ui.panel("Feature selection (Inf-FS)", "selection", icon=":material/filter_alt:")
        if panel.open:
            with panel:
                selection(fitted, supervised)
        details(result, model, tuned)


def details(result: "Comparison", model: str, tuned: bool) -> None:
    """Every model and metric, and the gains of `model` by category."""
    table = result.table
    blocks.section(
        "Predicting clicks",
        "* marks a change with p < 0.05, and ** one with p < 0.01, but not a gain that loses to no features.",
    )
    blocks.chart(result.plot(), "clicks")
    if (table["task"] == "rating").any():
        blocks.section("Predicting ratings", "The error in each person's mean rating of a category.")
        blocks.chart(charts.arms(table, "rating"), "ratings")
    if result.has_traits:
        blocks.section("Gains", f"For each model, and for {model} in each category.")
        metrics = table["metric"].unique()
        metric = ui.one_of(st.selectbox, "Gain in", "gain", metrics, "auc", format_func=heading, width=180)
        title = f"Gain in {heading(metric)} from the Big Five"
        categories = result.categories.query("model == @model and metric == @metric")
        left, right = st.columns(2)
        with left:
            blocks.chart(charts.gains(table[table["metric"] == metric], "model", title), "gains")
            blocks.note("Gains by category are many tests at once, and their colours allow for that.")
            blocks.download(result.categories, "gain-by-category")
        with right:
            ordered = categories.sort_values("gain", ascending=False).head(40)
            blocks.chart(charts.gains(ordered, "category", title), "categories")

    blocks.section(
        "All results", "p allows for the training data that folds share; the paper's plain t-test does not."
    )
    blocks.result_table(result.readable(), "comparison", result.beside_published)
    if tuned:
        blocks.section(
            "The regularisation that was chosen", "The median over folds. A smaller C shrinks more."
        )
        blocks.result_table(readable(result.regularisation), "regularisation", result.regularisation)
    blocks.notes(result.notes)


views = {
    "The paper's experiment": experiment,
    **({"What personality is worth": recommenders.value} if analysis.study.traits else {}),
    "Person × ad leaderboard": recommenders.standings,
    "Tuning": recommenders.tuning,
}
views[blocks.view("comparison", list(views))]()
