"""Charts of the person × ad models."""

import pandas as pd
import plotly.graph_objects as go

from adscore.metrics import AUCS
from adscore.presentation.style import (
    BASELINE,
    LABEL_WIDTH,
    SERIES,
    SUBJECT,
    axis,
    bars,
    dots,
    figure,
    line,
    listing,
    rows_high,
    rule,
    scale,
    set_margins,
    texts,
    whiskers,
)


def aucs(table: pd.DataFrame, label: str) -> go.Figure:
    """Each row's within-person and pooled AUC, against chance."""
    traces = []
    for (column, name), symbol, shift in zip(
        reversed(AUCS.items()), ("circle", "diamond-open"), (-0.15, 0.15), strict=True
    ):
        rows = [row + shift for row in range(len(table))]
        traces.append(
            dots(
                rows,
                table[column],
                table[f"{column}_low"],
                table[f"{column}_high"],
                name,
                SUBJECT,
                ".3f",
                marker={"color": SUBJECT, "size": 10, "symbol": symbol},
            )
        )
    layout = {
        "xaxis": axis("AUC; 0.5 is chance"),
        "yaxis": listing(table[label]),
        "shapes": [rule(0.5, dash="dash")],
    }
    return figure(traces, rows_high(len(table), 48), **layout)


def roc(points: pd.DataFrame) -> go.Figure:
    """One model's ROC curve, against chance."""
    points = points[points["curve"] == "roc"]
    traces = [
        line(points["x"], points["y"], "the scores", SUBJECT),
        line([0, 1], [0, 1], "chance", BASELINE, "dot"),
    ]
    return figure(traces, 360, xaxis=axis("False positive rate"), yaxis=axis("True positive rate"))


def extra_clicks(overall: pd.DataFrame, categories: pd.DataFrame, title: str) -> go.Figure:
    """The `gain` in clicks in all categories together, and then in each. Blue marks where personality matters."""
    rows = categories.set_axis(range(1, len(categories) + 1))
    parts = (
        (overall.set_axis([0]), "all categories", SERIES[0]),
        (rows[rows["matters"]], "a trait matters here", SUBJECT),
        (rows[~rows["matters"]], "no trait is shown to matter", BASELINE),
    )
    traces = [
        dots(part.index, part["gain"], part["low"], part["high"], name, colour, "+.3f")
        for part, name, colour in parts
        if len(part)
    ]
    layout = {
        "xaxis": axis(title),
        "yaxis": listing(["All categories", *rows["category"]]),
        "shapes": [rule(0)],
    }
    return figure(traces, rows_high(len(rows) + 1, 22), showlegend=True, **layout)


def gain_by_history(table: pd.DataFrame) -> go.Figure:
    """The `gain` in clicks, with its interval, by the number of `responses` that are known."""
    bounds = whiskers(table["gain"], table["low"], table["high"], SUBJECT)
    trace = line(
        table["responses"], table["gain"], "extra clicks", SUBJECT, mode="lines+markers", error_y=bounds
    )
    across = axis("Responses already known", tickvals=table["responses"].tolist())
    up = axis("Extra clicks from the Big Five", rangemode="tozero", zeroline=True, hoverformat="+.3f")
    return figure([trace], 340, xaxis=across, yaxis=up)


def trials(table: pd.DataFrame) -> go.Figure:
    """A search's trials in parallel coordinates, coloured by validation AUC."""
    dimensions = []
    for name in table.columns.drop(["trial", "best"]):
        dimension = {"label": name.replace("_", " "), "values": table[name].astype(float).tolist()}
        switch = {"tickvals": [0, 1], "ticktext": ["off", "on"], "range": [0, 1]}
        dimensions.append(dimension | (switch if table[name].dtype == bool else {"tickformat": ".3~g"}))
    colours = {"color": table["validation_auc"].tolist(), "colorscale": scale([BASELINE, SUBJECT])}
    trace = {"type": "parcoords", "dimensions": dimensions, "line": colours, "labelangle": -20}
    return figure([trace], 420, margin={"l": 60, "r": 70, "t": 80, "b": 24})


def top_ads(ranking: pd.DataFrame, before: pd.DataFrame | None = None) -> go.Figure:
    """A person's top ads, with their reasons on hover. Those that were in the ranking `before` are grey."""
    new = ~ranking["ad"].isin([] if before is None else before["ad"])
    parts = [(~new, "in their top ads before", BASELINE), (new, "new with these traits", SUBJECT)]
    traces = [
        bars(
            ranking["probability"].where(part),
            name,
            colour,
            customdata=texts(ranking["reasons"]),
            hovertemplate="%{x:.1%}: %{customdata}<extra></extra>",
        )
        for part, name, colour in ([(new, "chance of a click", SUBJECT)] if before is None else parts)
    ]
    ads = [" · ".join(dict.fromkeys(names)) for names in zip(ranking["category"], ranking["ad"], strict=True)]
    layout = {
        "xaxis": axis("Chance of a click", ".0%", rangemode="tozero"),
        "yaxis": listing(ads),
        "margin": set_margins(["x" * LABEL_WIDTH]),  # The bars stay in place as the ads change.
    }
    return figure(traces, rows_high(len(ranking)), barmode="overlay", **layout)
