"""Python, the page, the command, the gate and the report give one verdict, which only the data can change."""

import contextlib
import html
import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import adscore
from adscore.cli import main
from benchmarks.logs import calibrated_log

LOGS = st.builds(
    calibrated_log,
    people=st.sampled_from([24, 150, 900]),
    click_rate=st.sampled_from([0.4, 0.02]),
    seed=st.integers(0, 99),
    underrated=st.sampled_from([0, 0.4, 1.2]),
).map(lambda log: log[["person", "ad", "category", "gender", "groups_6", "clicked", "score"]])
QUESTIONS = st.builds(
    adscore.Question.of,
    by=st.sampled_from(["gender", "groups_6"]),
    within=st.sampled_from([None, "category"]),
    only=st.sampled_from([None, {"category": ["c1", "c2"]}]),
    metrics=st.sampled_from([None, "tpr", ["fpr", "precision"], "auc"]),
    threshold=st.sampled_from([None, 0.123]),
    band=st.sampled_from([0.1, 0.3]),
    ratio=st.sampled_from([0.8, 0]),
)


def verdicts_in(markup):
    """Each answer's verdict, with its headline."""
    found = re.findall(r'data-verdict="(\w+)"><p class="lead">(.*?)</', markup)
    return [(verdict, html.unescape(headline)) for verdict, headline in found]


@pytest.mark.slow
@settings(max_examples=12)
@given(LOGS, QUESTIONS)
def test_every_interface_gives_the_same_verdict(open_page, offer, tmp_path_factory, log, question):
    folder = tmp_path_factory.mktemp("verdict")
    log.to_parquet(path := folder / f"{folder.name}.parquet")
    answer = adscore.audit(log, question=question).answer
    expected = (answer.verdict, answer.headline)

    page = open_page("fairness", data=offer(path), **question.to_params())
    assert verdicts_in("".join(block.proto.body for block in page.get("html")))[0] == expected

    words = [str(path), *question.to_args(), "--out"]
    with contextlib.redirect_stderr(io.TextIOWrapper(io.BytesIO())):
        status = main(["audit", *words, str(folder / "audit.json"), "--answer", "--fail-unclear"])
        assert main(["report", *words, str(folder / "report.html")]) == 0
    printed = json.loads((folder / "audit.json").read_text())["answer"]
    assert (printed["verdict"], printed["headline"]) == expected
    assert status == {"yes": 1, "no": 0, "unclear": 3}[answer.verdict]
    report = (folder / "report.html").read_text(encoding="utf-8")
    assert (
        answer.headline.startswith("There are too few")
        or verdicts_in(report.partition("<h2>Audit")[2])[0] == expected
    )


@given(LOGS, QUESTIONS, st.randoms(use_true_random=False), st.sampled_from([1e-6, 1 / 3, 250]))
def test_the_reference_the_names_and_the_scale_of_sampling_weights_change_nothing(
    log, question, random, scale
):
    (by,) = question.by
    log = log.assign(sample_weight=np.random.default_rng(0).lognormal(0, 0.5, len(log)))
    groups = list(log[by].cat.categories)
    renamed = dict(zip(groups, random.sample(["x", "Yy", "10", "9", "é", "a b"], len(groups)), strict=True))
    other = log.assign(**{by: log[by].astype(str).map(renamed)}, sample_weight=log["sample_weight"] * scale)
    moved = replace(question, reference=renamed[random.choice(groups)])

    first, second = adscore.audit(log, question=question).answer, adscore.audit(other, question=moved).answer
    assert (first.verdict, first.cause) == (second.verdict, second.cause)
    assert adscore.delivery(log, by, 3).answer.verdict == adscore.delivery(other, by, 3).answer.verdict
    assert adscore.scan(log, by).answer.verdict == adscore.scan(other, by).answer.verdict
