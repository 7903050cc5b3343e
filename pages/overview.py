"""The three questions, each with its answer and a way to the evidence."""

from collections.abc import Callable

import streamlit as st

from adscore import Result, explore
from adscore.presentation.dataset import all_responses
from adscore.workspace.answers import QUESTIONS, fix_obstacle, next_steps, on_cost, on_personality
from pages.parts import blocks, controls, ui

analysis = ui.analysis()


def answer(work: Callable[[], Result], links: Callable[[], None]) -> Result | None:
    with blocks.attempt():
        with st.spinner("Working it out"):
            result = work()
        blocks.answer(result.answer)
        with st.container(horizontal=True):
            links()
        return result
    return None


def to_personality() -> None:
    blocks.link("See its worth", "comparison", comparison="What personality is worth", k=None)
    blocks.link("Explore the traits", "personality")


def to_fairness() -> None:
    asked, found = analysis.first_finding, analysis.scan().answer.verdict == "yes"
    blocks.link("Audit this gap" if found else "Audit some groups", "fairness", question=asked, audit=None)
    label = "See all findings" if found else "See the scan"
    blocks.link(label, "scan", scan_by=None, scan_within=None, scan_metrics=None)


def to_cost() -> None:
    blocks.link("Try the fixes", "mitigation", question=analysis.first_finding, mitigation=None, methods=None)
    blocks.link("Get the report", "report")


if analysis.has_study:
    text, bar = st.columns(2, gap="medium", vertical_alignment="center")
    with text:
        blocks.say(analysis.run(explore.summary, analysis.study))
    with bar:
        blocks.chart(all_responses(analysis.run(explore.response_distribution, analysis.study)), "responses")
else:
    blocks.say(analysis.log.notes[0])
with st.container(key="answers"):
    cards = st.columns(len(QUESTIONS), border=True)
for card, question in zip(cards, QUESTIONS, strict=True):
    with card:
        blocks.section(question)
with cards[1]:  # The first answer takes longest, so it comes last.
    gaps = answer(analysis.scan, to_fairness)
with cards[2]:
    cost = None
    if gaps is not None and (obstacle := fix_obstacle(analysis)):
        blocks.answer("These scores cannot be fixed here.", obstacle)
    else:
        cost = answer(lambda: on_cost(analysis, analysis.first_finding), to_cost)
with cards[0]:
    personality = None
    if lacking := analysis.lacks_for_personality:
        blocks.answer("This data cannot say.", lacking)
    else:
        personality = answer(lambda: on_personality(analysis), to_personality)
if gaps is not None:
    blocks.section("What to do next")
    steps = next_steps(None if personality is None else personality.answer, gaps.answer)
    st.markdown("\n".join(f"1. {step}" for step in steps))

left, right = st.columns(2, gap="medium")
for column, name, title, result in (
    (left, "personality", "Where personality brings clicks", personality),
    (left if personality is None else right, "fairness", "The surest gaps", gaps),
    (right, "cost", "What each quick fix leaves of the gap, and what it costs", cost),
):
    if result is not None:
        with column:
            blocks.section(title)
            blocks.chart(result.plot(), name)
with blocks.attempt():
    blocks.note(controls.audited(analysis))
