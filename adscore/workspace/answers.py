"""The product's three questions, answered for the opening page and the report."""

from adscore.answer import Answer, Result
from adscore.errors import InputError
from adscore.models import DEFAULT_MODEL
from adscore.question import Question
from adscore.workspace.analysis import Analysis

QUESTIONS = ("Does personality improve recommendations?", "Who is served worse?", "What does fixing it cost?")


def on_personality(analysis: Analysis) -> Result:
    """What the Big Five add to everything else that is known, in clicks."""
    from adscore.evaluation.value.worth import personality_value

    if lacking := analysis.lacks_for_personality:
        raise InputError(lacking)
    chosen = analysis.settings
    return analysis.run(
        personality_value,
        analysis.study,
        folds=chosen.folds,
        seed=chosen.seed,
        model=DEFAULT_MODEL,
        embedding=chosen.embedding,
    )


def on_cost(analysis: Analysis, question: Question, quick: bool = True) -> Result:
    """From trying the quick methods, or all that work, on the gap that a question names."""
    from adscore.workspace.fixes import Fixes

    return Fixes(analysis, question).trade_off(quick)


def fix_obstacle(analysis: Analysis) -> str:
    """Why no fix can run on this data. It is empty if some can."""
    from adscore.workspace.fixes import Fixes

    return Fixes(analysis, Question()).obstacle


def next_steps(personality: Answer | None, gaps: Answer) -> list[str]:
    """What to do about the first two answers. The first is None where the data has no traits."""
    steps = [_ABOUT_CAUSE[gaps.cause or "unclear"] if gaps.verdict == "yes" else _ABOUT_GAPS[gaps.verdict]]
    return steps + ([_ABOUT_PERSONALITY[personality.verdict]] if personality else [])


_ABOUT_CAUSE = {
    "model": "Start with the first finding, which is an error of the model. Test any fix on new people.",
    "clicks": "Decide whether a gap that follows from clicks is acceptable for these ads. Closing it costs clicks.",
    "unclear": "Audit the first finding before you fix it, as this data does not show why the gap is there.",
}
_ABOUT_GAPS = {
    "no": "No fix is called for. Audit again when the model or its audience changes.",
    "unclear": "Do not read this as a pass. Audit the groups that you care about, to see what would settle it.",
}
_ABOUT_PERSONALITY = {
    "yes": "Before you use personality, check which gaps it widens, and confirm its gain in a live test.",
    "no": "Do not collect personality for this purpose, as it adds next to nothing to what is already known.",
    "unclear": "Survey more people before you decide whether to collect personality.",
}
