"""The parts of a page or a report that follow a slider, at any one of its stops."""

from dataclasses import replace

import numpy as np

from adscore.answer import Answer, Result
from adscore.fairness import Auditor, Deliveries
from adscore.presentation import delivery as delivery_charts
from adscore.presentation.live import Frame, answer_html, table_html
from adscore.presentation.sentences import most_exposed, with_nouns
from adscore.presentation.tables import Readable
from adscore.question import Question
from adscore.workspace.analysis import Analysis

SHORT_TABLE = 30
"""Up to this many rows are written out, and can follow a slider. More get a grid that scrolls and sorts."""
QUICK_CELLS = 600
"""With more groups × slices than this, a frame for every stop would take too long."""
QUICK_LINES = 200_000
"""With more lines than this, so would a view that reads them all again at each stop."""
FEW_SHARES = np.array([0.2, 0.5, 1, 2, 3, 5, 7, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90]) / 100
"""The shares of ads that such a view's thresholds show."""


def threshold_labels(auditor: Auditor) -> dict[float, str]:
    """Each threshold, as a score and as the share of ads that it shows."""
    stops = zip(auditor.thresholds.tolist(), auditor.shown, strict=True)
    return {score: f"{score:.6g} · {share:.1%} of ads are shown" for score, share in stops}


def few_thresholds(analysis: Analysis, question: Question) -> dict[float, str]:
    """Some of the `threshold_labels` of a question's rows, with the default and the chosen one among them."""
    chosen, by = analysis.threshold.value, question.by or analysis.usual_question.by
    auditor = analysis.auditor(Question(by, only=question.only, threshold=chosen))
    nearest = auditor.thresholds[np.abs(auditor.shown[:, None] - FEW_SHARES).argmin(axis=0)]
    kept = {*nearest.tolist(), analysis.default_threshold.value, chosen}
    return {score: label for score, label in threshold_labels(auditor).items() if score in kept}


def audit_view(
    threshold: float, auditor: Auditor, question: Question, technical: bool = False, fewest_people: int = 0
) -> Frame:
    """The audit's `answer`, the groups' `scores`, their `gaps` and the `table`."""
    result = auditor.at(replace(question, threshold=threshold))
    result = result.without_groups_under(fewest_people) if fewest_people else result
    finding = result.finding if technical and not question.within else None
    curve = auditor.curve(finding.group, finding.against) if finding and finding.group else None
    frame = {
        **text_parts(result.answer, result.readable(plain=not technical, by_row=technical)),
        "gaps": result.figure(plain=not technical, by_row=technical, curve=curve),
    }
    return frame if question.within else frame | {"scores": auditor.plot_scores(threshold)}


def reach_view(k: int, deliveries: Deliveries, category: str) -> Frame:
    """Delivery's `answer`, `impact` ratios, `reach`, one category's `audience`, and the `table` of shortfalls."""
    result = deliveries.at(k)
    named = with_nouns(result.audience, result.answer.question.by)
    audience = named[named["category"] == category]
    charts = {
        "impact": result.plot(),
        "reach": delivery_charts.reach(named),
        "audience": delivery_charts.shares(audience, "group", "audience_share", "eligible_share"),
    }
    return {**text_parts(result.answer, result.readable().head(SHORT_TABLE)), **charts}


def merchant_view(k: int, deliveries: Deliveries, level: str) -> Frame:
    """An `answer` on the category or ad that is shown furthest beyond its clicks, and the `exposure` of each."""
    exposure = deliveries.exposure(level, k)
    return {"answer": answer_html(most_exposed(exposure, k)), "exposure": delivery_charts.exposure(exposure)}


def text_parts(answer: Answer, table: Readable) -> dict[str, str]:
    """The `answer`, and the `table` if it is short."""
    return {"answer": answer_html(answer)} | (
        {"table": table_html(table)} if len(table) <= SHORT_TABLE else {}
    )


def parts_of(result: Result, chart: str) -> Frame:
    """A result's `text_parts`, and its plot under the name `chart`."""
    return {**text_parts(result.answer, result.readable()), chart: result.plot()}
