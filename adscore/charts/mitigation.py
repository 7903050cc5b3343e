"""Charts of what a mitigation changes."""

import pandas as pd
import plotly.graph_objects as go

from adscore.charts.style import (
    BASELINE,
    SUBJECT,
    axis,
    dots,
    figure,
    line,
    listing,
    rows_high,
    rule,
    series_colours,
    texts,
)
from adscore.fairness.wording import METRIC_NAMES

MOST_GROUPS = 12
NEAR = 0.045
"""Points closer than this share of the plot share one label."""


def before_and_after(groups: pd.DataFrame, metrics: tuple[str, ...] = ("tpr", "fpr")) -> go.Figure:
    """A panel a metric, with each group's rate before and after."""
    traces, layout = [], {}
    for place, metric in enumerate(metrics):
        number = str(place + 1) if place else ""
        rows = groups[groups["metric"] == metric].nlargest(MOST_GROUPS, "people").sort_index()
        for column, colour in (("before", BASELINE), ("after", SUBJECT)):
            traces.append(
                {
                    "type": "bar",
                    "orientation": "h",
                    "name": column,
                    "legendgroup": column,
                    "offsetgroup": column,
                }
                | {"x": list(rows[column]), "y": list(range(len(rows))), "xaxis": f"x{number}"}
                | {
                    "marker": {"color": colour},
                    "texttemplate": "%{x:.0%}",
                    "showlegend": not place,
                    "hoverinfo": "skip",
                }
            )
        domain = [place / len(metrics) + 0.02, (place + 1) / len(metrics) - 0.02]
        layout[f"xaxis{number}"] = axis(
            METRIC_NAMES[metric], ".0%", domain=domain, anchor="y", range=[0, 1.02]
        )
    return figure(traces, rows_high(len(rows), 52), yaxis=listing(rows["group"]), **layout)


def frontier(table: pd.DataFrame, metric: str) -> go.Figure:
    """Accuracy against the gap. The line joins the methods that no other beats on both."""
    table = table.dropna(subset=["gap", "accuracy"])
    best = table[table["frontier"]].sort_values("gap")
    traces = [line(100 * best["gap"], best["accuracy"], "frontier", BASELINE, "dot", hoverinfo="skip")]
    labels = _shared_labels(table)
    for helps, name, colour in ((True, "shown to help", SUBJECT), (False, "not shown to help", BASELINE)):
        rows = table[table["helps"] == helps]
        symbols = ["star" if chosen else "circle" for chosen in rows["recommended"]]
        traces.append(
            {"type": "scatter", "mode": "markers+text", "name": name, "cliponaxis": False}
            | {"x": list(100 * rows["gap"]), "y": list(rows["accuracy"]), "customdata": texts(rows["title"])}
            | {
                "text": [labels.get(row, "") for row in rows.index],
                "textposition": [
                    "middle left" if gap > table["gap"].max() * 0.7 else "middle right" for gap in rows["gap"]
                ],
            }
            | {
                "marker": {
                    "color": colour,
                    "symbol": symbols,
                    "opacity": 1,
                    "size": [18 if s == "star" else 12 for s in symbols],
                }
            }
            | {"hovertemplate": "%{customdata}: gap %{x:.1f}, accuracy %{y:.1%}<extra></extra>"}
        )
    widest, spread = 100 * table["gap"].max(), max(table["accuracy"].max() - table["accuracy"].min(), 0.01)
    heights = [table["accuracy"].min() - 0.2 * spread, table["accuracy"].max() + 0.2 * spread]
    across = axis(f"Widest {METRIC_NAMES[metric]} gap, points", range=[-0.04 * widest, 1.06 * widest])
    return figure(traces, 250 + 20 * len(table), xaxis=across, yaxis=axis("Accuracy", ".1~%", range=heights))


def changes(summary: pd.DataFrame) -> go.Figure:
    """Several tables' changes from the first, in points, with their intervals."""
    shown = ["tpr_gap", "average_odds_gap", "fpr_gap", "fpr", "precision", "accuracy", "auc"]
    colours, traces = series_colours(summary["table"]), []
    for place, (name, colour) in enumerate(colours.items()):
        rows = summary[summary["table"] == name].set_index("metric").loc[shown]
        at = [row + 0.6 * ((place + 0.5) / len(colours) - 0.5) for row in range(len(rows))]
        traces.append(
            dots(at, 100 * rows["change"], 100 * rows["low"], 100 * rows["high"], name, colour, "+.1f")
        )
    layout = {"xaxis": axis("Change, points"), "yaxis": listing(rows["label"]), "shapes": [rule(0)]}
    return figure(traces, rows_high(len(shown), 22 + 12 * len(colours)), showlegend=True, **layout)


def predictability(table: pd.DataFrame) -> go.Figure:
    """How well each set of features predicts the attribute."""
    trace = dots(range(len(table)), table["auc"], table["low"], table["high"], "AUC", SUBJECT, ".2f")
    layout = {
        "xaxis": axis("AUC; 0.5 is a guess"),
        "yaxis": listing(table["label"]),
        "shapes": [rule(0.5, dash="dash")],
    }
    return figure([trace], rows_high(len(table), 36), **layout)


def _shared_labels(table: pd.DataFrame) -> dict[object, str]:
    """A label for the first point of each cluster, which names all of its points."""
    places = table[["gap", "accuracy"]] / [
        max(table["gap"].max(), 1e-9) * 4,
        max(table["accuracy"].max() - table["accuracy"].min(), 0.01) * 2,
    ]
    clusters: dict[object, list[str]] = {}
    for row, title in table["title"].items():
        near = (first for first in clusters if (places.loc[first] - places.loc[row]).abs().max() < NEAR)
        clusters.setdefault(next(near, row), []).append(title)
    return {row: "<br>".join(texts(titles)) for row, titles in clusters.items()}
