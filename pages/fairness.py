"""Is some group served worse, and why?"""

from dataclasses import replace

import streamlit as st

from adscore import Question, audit
from adscore.fairness import (
    GUIDE,
    METRICS,
    Advice,
    Audit,
    Explanation,
    calibration_curves,
    usable_metrics,
    what_it_would_take,
)
from adscore.workspace.views import QUICK_CELLS, audit_view, threshold_labels
from pages.parts import blocks, controls, live, ui

RANKING = ("pairwise_accuracy", "ndcg_at_k", "recall_at_k", "auc", "calibration", "rmse", "mae")
SLICED = "Slice by slice"
analysis = ui.analysis()
top = st.container(key="steady")
with top:
    log, usable = analysis.log, usable_metrics(analysis.log)
asked = controls.question(analysis, of_ads=True)
slicings = [column for column in analysis.slicings if column not in asked.by]
asked = replace(
    asked,
    within=asked.within if asked.within in slicings else None,
    metrics=tuple(name for name in asked.metrics if name in usable),
)


def at_threshold() -> None:
    """The audit of all the chosen ads, or of each slice of them."""
    with top, st.spinner("Counting"):
        auditor = analysis.auditor(asked)
    technical, threshold = ui.setting("technical") == "True", analysis.threshold.value
    question = replace(
        asked, threshold=None, reference=asked.reference if asked.reference in auditor.groups else None
    )
    stops = threshold_labels(auditor)
    slider = live.Slider(
        live.THRESHOLD, "threshold", stops, threshold, audit_view, auditor, question, technical
    )
    with top:
        slider.show("answer")
    result = auditor.at(replace(question, threshold=threshold))
    slider.show("scores")
    blocks.section(
        "The gaps", "Each has its 95% interval. One in twenty misses by chance; the answer allows for that."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ui.some_of(
            st.multiselect, "Measures", "metrics", usable, format_func=full_name, placeholder="The usual ones"
        )
        ui.one_of(
            st.selectbox, "Gaps from", "reference", auditor.groups, auditor.default_reference, width=170
        )
        if asked.within:
            ui.one_of(st.selectbox, "Within each", "within", slicings, width=150)
        ui.switch(
            "Technical detail",
            "technical",
            help="Adds the usual names, and the intervals of tools that count rows.",
        )
    slider.show("gaps")
    if technical:
        blocks.note(result.by_rows)
    table = result.readable(plain=not technical, by_row=technical)
    slider.show_table(table, "audit", result, result.answer.question)
    with st.container(horizontal=True, vertical_alignment="center"):
        finding = result.finding or result.answer.question
        blocks.link("See what closing the gap costs", "mitigation", question=finding)
        controls.pin(finding)
    if result.answer.verdict == "unclear":
        power(result)
    if log.has_labels:
        why(auditor.explain(result.answer.question))
        which_metric()
    blocks.notes(result.answer.notes)
    small_print()
    slider.go_live(len(result) <= QUICK_CELLS)


def full_name(metric: str) -> str:
    return METRICS[metric].plain if ui.setting("technical") != "True" else METRICS[metric].title


def why(explained: Explanation) -> None:
    if explained.answer.cause != "unclear" or ui.setting("technical"):
        blocks.section(
            "Why is there a gap?", "A group that clicks more than the other at the same score is underrated."
        )
        blocks.answer(explained.answer)
        if len(explained.table):
            blocks.chart(explained.plot(), "why")
            blocks.download(explained.table, "clicks-by-score", question=explained.answer.question)


def power(result: Audit) -> None:
    needs = what_it_would_take(result)
    blocks.section("What would settle it?")
    blocks.say(needs.answer.detail)
    if len(needs) and ui.setting("technical"):
        blocks.result_table(needs.readable(), "power", needs, needs.answer.question)


def which_metric() -> None:
    panel = ui.panel("Which measure should I use?", "guide", icon=":material/help:")
    if not panel.open:
        return
    with panel:
        step, depth = GUIDE, 0
        while not isinstance(step, Advice):
            depth += 1
            step = step.answers[ui.one_of(st.radio, step.text, f"guide_{depth}", step.answers)]
        blocks.answer(f"Use {METRICS[step.metric].title}: {METRICS[step.metric].plain.lower()}.", step.reason)
        blocks.link("Audit by it", "fairness", question=Question.of(asked, metrics=step.metric), guide=None)


def ranking() -> None:
    """The metrics that need no threshold."""
    k = ui.number(st.number_input, "Top k", "k", 1, 1000, 10, width=140)
    question = replace(asked, metrics=tuple(name for name in RANKING if name in usable), k=k, reference=None)
    with top, st.spinner("Counting"):
        result = analysis.run(audit, log, question=question)
        blocks.answer(result.answer)
    blocks.note(
        "Pairwise accuracy is how often a person's clicked ad outranks their unclicked one. Compare by category or",
        "format to see it for groups of ads. Calibration error is the predicted minus the actual click rate.",
    )
    blocks.chart(result.plot(), "ranks")
    blocks.result_table(result.readable(), "audit-of-ranks", result, result.answer.question)
    if "calibration" in usable:
        blocks.section("Calibration by group", "On the dotted line, the scores are right as probabilities.")
        blocks.chart(analysis.run(calibration_curves, log, question=question).plot(), "calibration")
    small_print()


def small_print() -> None:
    default = analysis.default_threshold
    blocks.note(controls.audited(analysis), f"The default threshold is {default.value:g}, {default.reason}.")


def open_view(name: str) -> None:
    """Slicing is part of the question, so it is stored there."""
    ui.remember(audit=name if name == "Ranking" else None, within=slicings[0] if name == SLICED else None)


views = ["Gaps", *([SLICED] if slicings else []), *(["Ranking"] if log.has_labels else [])]
opened = SLICED if asked.within else "Ranking" if ui.setting("audit") == views[-1] == "Ranking" else "Gaps"
ui.widget(
    st.segmented_control,
    "View",
    "audit",
    opened,
    open_view,
    options=views,
    required=True,
    label_visibility="collapsed",
)
ranking() if opened == "Ranking" else at_threshold()
