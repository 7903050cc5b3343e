"""The sentences of an answer, from the evidence of its comparisons."""

from dataclasses import replace

from adscore.answer import Answer
from adscore.data.groups import ALL, JOINER
from adscore.fairness.verdicts import OUTSIDE, Evidence, Gap, Tolerance
from adscore.presentation.sentences import OTHERS, gap_figures, people_with, sentence
from adscore.question import Question
from adscore.stats.intervals import FEWEST_PEOPLE
from adscore.words import count


def conclude(evidence: Evidence, question: Question, slices: int, lopsided: str = "") -> Answer:
    """The verdict, headline and detail of a comparison of groups.

    Args:
        evidence: The comparisons.
        question: What was asked.
        slices: How many slices there are.
        lopsided: `nothing` or `everything`, if the threshold shows nearly that.
    """
    gap, verdict = evidence.leading_gap, evidence.verdict
    if gap is None:
        return Answer("unclear", *_nothing_to_judge(evidence), question=question)
    figures = sentence(_figures(gap, question), [] if verdict == "yes" else places(gap, question))
    limit = _limit(gap, question, of_all=verdict == "no")
    allowing = f", allowing for the {evidence.tests // 2:,} comparisons" if evidence.tests > 2 else ""
    if verdict == "yes":
        where = f"{len(evidence.slices_beyond)} of {count(slices, 'slice')} by {question.within}"
        beyond = f"{where} have a gap" if len(evidence.slices_beyond) > 1 else "That is"
        lower, higher = gap.values
        if higher - lower <= gap.tolerance.band:  # The ratio is what is beyond it, so it has to be stated.
            joined = f"and {beyond}" if len(evidence.slices_beyond) > 1 else "which is"
            beyond = f"That is a ratio of {lower / higher:.2f}, {joined}"
        detail = f"{figures} {beyond} beyond the tolerance ({limit}){allowing}."
        return Answer("yes", harm(gap, question), detail, question=question)
    if lopsided:
        headline = f"This threshold shows almost {lopsided}, so it cannot tell how the groups are served."
        return Answer("unclear", headline, figures, question=question)
    if verdict == "no":
        headline = f"The groups are served alike, to within the tolerance ({limit})."
    elif evidence.all_within:
        headline = f"The {evidence.undefined[0].title} gap is undefined. The others are within the tolerance."
    elif evidence.groups_differ:
        headline = f"The groups differ, but it is not shown whether by more than the tolerance ({limit})."
        if gap.label == OUTSIDE:
            figures += f" Alone, that would be beyond it, but not among {evidence.tests // 2:,} comparisons."
    else:
        headline = f"This data cannot tell whether the groups differ by more than the tolerance ({limit})."
        figures += f" That may be chance{allowing}."
    return Answer(verdict, headline, figures, question=question)


def harm(gap: Gap, question: Question) -> str:
    """Who is served worse, and how."""
    harmed, other = _subjects(gap, question)
    if gap.metric.harmed is None:
        return sentence(f"{harmed} differ from {other} in {gap.metric.title}", places(gap, question))
    return sentence(f"{harmed} are served worse than {other}: they {gap.metric.harm}", places(gap, question))


def _figures(gap: Gap, question: Question) -> str:
    """A gap's values, size, interval and number of people, from the side of the harmed group."""
    (harmed, other), is_share = _subjects(gap, question), gap.metric.unit == "share"
    own, theirs = gap.values[gap.harmed], gap.values[1 - gap.harmed]
    widest = gap.metric.limits[1] - gap.metric.limits[0]
    low, high = (min(max(end, -widest), widest) for end in gap.interval)
    interval = (low, high) if gap.harmed else (-high, -low)
    figures = gap_figures(own, theirs, *interval, gap.people[gap.harmed], is_share)
    return f"{harmed} {gap.metric.compared(own, theirs, other)}: {figures}"


def question_about(gap: Gap, question: Question) -> Question:
    """The question that asks about one gap alone."""
    named = [name for name in (gap.groups[gap.harmed], gap.groups[1 - gap.harmed]) if name not in OTHERS]
    only = {**question.only, question.within: (gap.slice,)} if question.within else question.only
    against = named[1] if len(named) > 1 else None
    return replace(
        question,
        group=named[0],
        against=against,
        reference=None,
        within=None,
        only=only,
        metrics=(gap.metric.name,),
    )


def places(gap: Gap, question: Question) -> list[str]:
    """The names of the filter's groups and of the slice."""
    kept = [" or ".join(names) for column, names in question.only.items() if column != question.within]
    return kept if gap.slice == ALL else [*kept, gap.slice]


def _subjects(gap: Gap, question: Question) -> tuple[str, str]:
    attribute, harmed, other = JOINER.join(question.by), gap.groups[gap.harmed], gap.groups[1 - gap.harmed]
    return people_with(attribute, harmed, other), people_with(attribute, other)


def _limit(gap: Gap, question: Question, of_all: bool) -> str:
    """The tolerance in words: the question's where it covers several metrics, unless the gap has its own band."""
    if gap.metric.unit == "share":
        is_usual = len(question.metrics) > 1 and (of_all or gap.tolerance.band == question.band)
        return str(Tolerance(question.band, question.ratio) if is_usual else gap.tolerance)
    ratio = f", or a ratio of {gap.tolerance.ratio:g}" if gap.tolerance.ratio else ""
    return f"a gap of {gap.tolerance.band:g}{ratio}"


def _nothing_to_judge(evidence: Evidence) -> tuple[str, str]:
    if evidence.undefined:
        return (
            f"The {evidence.undefined[0].title} gap is undefined.",
            "One side of each comparison has no rows that it could count.",
        )
    return (
        "There are too few people to tell.",
        f"A comparison needs two known groups with {FEWEST_PEOPLE} people or more in each.",
    )
