"""The person × ad models: speed against the network, scale, one ranking, and accuracy over five seeds.

The comparison on MovieLens 100K needs `pip install cmfrec`, and its RecBole files in the folder ADSCORE_MOVIELENS.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import adscore
from adscore import metrics
from adscore.data import TRAITS, write_study
from adscore.models.catalogue import DEFAULT_MODEL, MODELS
from adscore.models.crossval import out_of_fold
from adscore.models.recommend import Recommender
from adscore.models.scoring import auc_estimates
from adscore.parallel import cores
from benchmarks.harness import ROOT, Row, in_process, in_turn, reference_data, timed
from benchmarks.peers import first_release
from benchmarks.shapes import BASE, FAR, shaped_log

SEEDS = range(5)
GOALS = {"people": (0.62, 0.675), "rows": (0.87, 0.71)}
TRAIN = """
import json, time, adscore
from adscore.models.recommend import Recommender
Recommender(adscore.demo_study(10, ads=10), {model!r}).rank({{}})
study = adscore.demo_study({people}, responses_per_person=50)
start = time.perf_counter()
Recommender(study, {model!r}).rank({{}})
print(json.dumps(time.perf_counter() - start))
"""
SPARSE = """
import time, adscore
from benchmarks.studies import simulated_study
study = simulated_study(200_000, 3, categories=200, ads=400, rate=0.1)
start = time.perf_counter()
adscore.{function}(study)
print(time.perf_counter() - start)
"""
SHAPED = """
import json, time, adscore
from benchmarks.models import shaped
log, study = shaped({shape})
start = time.perf_counter()
try:
    refusal = {work} is None
except adscore.InputError as error:
    refusal = f"Refused: {{error}}"
print(json.dumps([time.perf_counter() - start, refusal or ""]))
"""
SHAPED_WORK = {
    "`predict`": "adscore.predict(study, split='rows', folds=2)",
    "`personality_value`": "adscore.personality_value(study, folds=2)",
    "`compare`": "adscore.compare(study, folds=2)",
    **{
        f"`{name}`": f"adscore.mitigate(log, '{name}', 'group', folds=2).answer"
        for name in ("thresholds", "calibrate", "equalized_odds", "equal_reach")
    },
}
ON_A_STUDY = """
import sys, time
from pathlib import Path
sys.path.insert(0, {package!r})
start = time.perf_counter()
import adscore
from adscore.workspace import answers
from adscore.workspace.analysis import Analysis
from adscore.workspace.source import Source
analysis = Analysis(Source("study", Path({study!r})))
{work}
print(time.perf_counter() - start)
"""
LEADERBOARD = """
from adscore.models.gains import new_and_known
board = adscore.leaderboard(analysis.study, ("kernel", "logistic", "popularity"), predictor=analysis.{0})
new_and_known(analysis.study, board.table["model"][0], predictor=analysis.{0})
"""
PAGE_WORK = {
    "The leaderboard page's results": (LEADERBOARD.format("predictor"), LEADERBOARD.format("predictions")),
    "The three answers": (
        "analysis.scan(), answers.on_personality(analysis), answers.on_cost(analysis, analysis.first_finding)",
        "answers.on_fairness(analysis), answers.on_personality(analysis), answers.on_cost(analysis)",
    ),
}
"""What a page works out: in our words, and in the first release's."""


def aucs(table):
    """The pooled AUC, and the mean AUC within a person over all their scores, whatever the fold."""
    clicked, score = table["clicked"], table["score"]
    return metrics.auc(clicked, score), np.nanmean(metrics.auc(clicked, score, groups=table["person"]))


def speed() -> list[Row]:
    study = adscore.demo_study()
    ours, table = timed(partial(out_of_fold, study))
    network, peer_table = timed(partial(out_of_fold, study, "network"), repeats=1)
    assert table["fold"].equals(peer_table["fold"])
    logistic, _ = timed(partial(out_of_fold, study, "logistic"))
    known, _ = timed(partial(out_of_fold, study, split="rows"))
    ranking, _ = timed(partial(Recommender(study).rank, "U0001", traits={"openness": 5}), repeats=21)
    return [
        Row(
            f"Ten folds of {DEFAULT_MODEL} on the demo",
            ours,
            "network (scikit-learn)",
            network,
            "at most half the network's time",
            ours <= network / 2,
            note=f"pooled AUC {aucs(table)[0]:.3f} against {aucs(peer_table)[0]:.3f}",
        ),
        Row(f"Ten folds of {DEFAULT_MODEL} on the demo, known people", known),
        Row("Ten folds of logistic on the demo", logistic, goal="under 1 s", met=logistic < 1),
        Row("One person's top ten ads, with reasons", ranking, goal="under 30 ms", met=ranking < 0.03),
    ]


def beside_release(work: str) -> Row:
    """From cold, with imports and reading the study's files, and without drawing."""
    with tempfile.TemporaryDirectory() as scratch:
        study = write_study(adscore.demo_study(4000, responses_per_person=75), Path(scratch, "study"))
        (ours, peak), (theirs, _) = (
            in_process(ON_A_STUDY.format(package=str(package), study=str(study), work=code))
            for package, code in zip((ROOT, first_release()), PAGE_WORK[work], strict=True)
        )
    seconds, released = float(ours), float(theirs)
    name = f"{work}, on 4,000 people and 300,000 responses"
    return Row(name, seconds, "the first release", released, "3× faster", 3 * seconds <= released, peak)


def scale(model: str) -> Row:
    (quarter, quarter_mb), (whole, whole_mb) = (
        in_process(TRAIN.format(model=model, people=people)) for people in (5_000, 20_000)
    )
    growth = json.loads(whole) / json.loads(quarter)
    return Row(
        f"Encode and train {model} on 20,000 people and 1M responses",
        json.loads(whole),
        goal="under 4 GB; four times the responses cost under six times the time and memory",
        met=whole_mb < 4000 and growth < 6 and whole_mb < 6 * quarter_mb,
        peak_mb=whole_mb,
        note=f"{growth:.1f} times the time and {whole_mb / quarter_mb:.1f} times the memory of 250,000",
    )


def sparse(function: str) -> Row:
    seconds, peak = in_process(SPARSE.format(function=function))
    work = f"`{function}` on 600,000 responses of 200,000 people in 200 categories"
    return Row(work, float(seconds), goal="under 2 GB", met=peak < 2000, peak_mb=peak)


def shaped(shape: dict[str, int]) -> tuple[pd.DataFrame, adscore.Study]:
    """A log of one shape, and the study of its people, ads and clicks, with traits."""
    log = shaped_log(**BASE | shape).drop(columns=["shift", "time"])
    people = log.drop_duplicates("person", ignore_index=True).filter(regex="person|group|trait_")
    people[list(TRAITS)] = np.random.default_rng(0).standard_normal((len(people), len(TRAITS)))
    ads = log[["ad", "category"]].drop_duplicates(ignore_index=True)
    return log, adscore.Study(people, ads, log[["person", "ad", "clicked"]])


def shapes() -> Iterator[Row]:
    """Two folds of each kind of work, as each axis grows tenfold in turn."""
    tenfold = [{axis: 10 * size} for axis, size in BASE.items() if axis != "periods"]
    for shape in ({}, *tenfold, *FAR):
        named = ", ".join(f"{size:,} {axis}" for axis, size in (shape or BASE).items())
        for name, work in SHAPED_WORK.items():
            printed, peak = in_process(SHAPED.format(shape=shape, work=work))
            seconds, refusal = json.loads(printed.splitlines()[-1])
            yield Row(f"{name}, {named}", seconds, goal="1 GB", met=peak < 1000, peak_mb=peak, note=refusal)


def movielens() -> list[Row]:
    """The default model and cmfrec, on the same five folds of rows, with a click at four stars and every core."""
    if not (folder := os.environ.get("ADSCORE_MOVIELENS")):
        return []
    from cmfrec import CMF

    study = adscore.load_study(
        [Path(folder, f"ml-100k.{part}") for part in ("inter", "user", "item")], click_from=4
    )
    with_ours = partial(out_of_fold, study, split="rows", folds=5)
    ours = with_ours()
    ratings = pd.DataFrame({"UserId": study.person_rows, "ItemId": study.ad_rows, "Rating": ours["rating"]})

    def with_cmfrec() -> pd.DataFrame:
        stars = np.zeros(len(ours))
        for held in (ours["fold"] == fold for fold in range(5)):
            peer = CMF(k=50, lambda_=12, add_implicit_features=True, w_implicit=0.5, nthreads=cores()).fit(
                ratings[~held]
            )
            stars[held] = peer.predict(ratings["UserId"][held], ratings["ItemId"][held])
        return ours.assign(score=stars, stars=stars.clip(1, 5))

    (seconds, ours), (peer_seconds, theirs) = in_turn(with_ours, with_cmfrec, 3)
    mine, peers = (
        np.array([*aucs(table), metrics.rmse(table["rating"], table["stars"])]) for table in (ours, theirs)
    )
    note = "pooled AUC, AUC within a person and RMSE: {:.3f}, {:.3f}, {:.3f} against {:.3f}, {:.3f}, {:.3f}"
    met = bool(((mine - peers) * [1, 1, -1] > 0).all()) and 2 * seconds <= peer_seconds
    work = f"Five folds of {DEFAULT_MODEL} on MovieLens 100K, known people"
    return [
        Row(
            work,
            seconds,
            "cmfrec",
            peer_seconds,
            "2× faster, and better on all three",
            met,
            note=note.format(*mine, *peers),
        )
    ]


def accuracy(name: str, study: adscore.Study, model: str, split: str) -> Row:
    runs = [timed(partial(out_of_fold, study, model, split, seed=seed), repeats=1) for seed in SEEDS]
    pooled, within = np.mean([aucs(table) for _, table in runs], axis=0)
    same_fold = np.mean([auc_estimates(table)["auc_within"].value for _, table in runs])
    goal = GOALS[split] if (name, model) == ("ads16-partial", DEFAULT_MODEL) else None
    return Row(
        f"Ten folds of {model} on {name}, {split} held out",
        float(np.median([seconds for seconds, _ in runs])),
        goal=f"AUC of at least {goal[0]} / {goal[1]}" if goal else "",
        met=bool(pooled >= goal[0] and within >= goal[1]) if goal else None,
        note=f"AUC {pooled:.3f} pooled / {same_fold:.3f} within a person ({within:.3f} across folds), "
        f"mean of {len(SEEDS)} seeds",
    )


def studies() -> dict[str, adscore.Study]:
    folder = reference_data()
    real = (
        {name: adscore.load_study(folder / name) for name in ("ads16-partial", "drug-use")} if folder else {}
    )
    return {**real, "the demo": adscore.demo_study()}


def run() -> list[Row]:
    return [
        *speed(),
        *map(beside_release, PAGE_WORK),
        *movielens(),
        *shapes(),
        *map(sparse, ("predict", "compare")),
        *(scale(model) for model in MODELS),
        *(
            accuracy(name, study, model, split)
            for name, study in studies().items()
            for model in (MODELS if name == "ads16-partial" else (DEFAULT_MODEL, "logistic", "popularity"))
            for split in GOALS
        ),
    ]
