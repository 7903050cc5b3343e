"""One function a command. Each imports what it alone needs, so that an audit starts quickly."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

import adscore
from adscore.charts.tables import (
    AUDIT_COLUMNS,
    DELIVERY_COLUMNS,
    GAIN_COLUMNS,
    GAINS,
    RATES,
    SCAN_COLUMNS,
    STANDINGS,
)
from adscore.checks import check_whole
from adscore.cli.output import progress_line, say, show
from adscore.data.groups import JOINER
from adscore.errors import InputError
from adscore.fairness.findings import coverage, findings, scan_answer
from adscore.fairness.verdicts import BAND, check_band, shown_outside
from adscore.fairness.wording import audit_answer, gap_sentence, sliced_answer, who
from adscore.workspace.analysis import Analysis, Settings
from adscore.workspace.library import DEMO
from adscore.workspace.source import Source

_MAPPINGS = ("columns", "settings", "persona", "traits")
_NAME_LISTS = ("by", "metrics", "mitigation", "models", "features")


def compare(options: Namespace) -> None:
    result = _open(options).comparison(**_given(options, "share alpha supervised"))
    say(*result.notes, result.headline)
    show(result.table, options, GAIN_COLUMNS, GAINS)


def predict(options: Namespace) -> None:
    analysis = _open(options)
    fixing = _given(options, "by categories strength goal threshold age_bands folds seed")
    if not analysis.is_study and _given(options, "mitigation") == {"mitigation": ["thresholds"]}:
        result = adscore.group_thresholds(analysis.log, **fixing)
        table, notes = result.predictions, result.notes
    else:
        fitting = _given(options, "model split embedding features settings mitigation slack balance")
        table = analysis.run(adscore.predict, analysis.study, **fixing, **fitting)
        notes = table.attrs.get("notes", ())
    say(*notes)
    show(table, options, ["person", "ad", "category", "clicked", "score", "raw_score", "stars"], most=20)


def audit(options: Namespace) -> int:
    analysis, only = _open(options), dict[str, list[str]]()
    for column, group in getattr(options, "only", ()):
        only[column] = [*only.get(column, []), group]
    given = _given(options, "by within threshold reference metrics band k age_bands")
    table = adscore.audit(analysis.log, only=only, **given)
    attribute, band = JOINER.join(given.get("by", ["gender"])), analysis.settings.band
    answer = sliced_answer if "within" in given else audit_answer
    say(*table.attrs["notes"], " ".join(answer(table, attribute, band)))
    show(table, options, ["slice", *AUDIT_COLUMNS] if "within" in given else AUDIT_COLUMNS, RATES)
    if "fail_outside_band" not in options:
        return 0
    outside = shown_outside(table, band)
    say(f"Gaps shown to be outside the band, allowing for the number tested: {len(outside)}.")
    say(
        *(
            gap_sentence(row, attribute, who(attribute, row.reference))
            for _, row in outside.head(10).iterrows()
        )
    )
    return int(len(outside) > 0)


def scan(options: Namespace) -> None:
    analysis = _open(options)
    table = analysis.run(
        adscore.scan, analysis.log, **_given(options, "by within metrics threshold seed age_bands")
    )
    say(*table.attrs["notes"], coverage(table), " ".join(scan_answer(table, findings(table))))
    show(table, options, SCAN_COLUMNS, RATES, most=20)


def delivery(options: Namespace) -> None:
    from adscore.fairness.reach import Reach

    analysis, given = _open(options), _given(options, "by k")
    result = Reach(analysis.log, given.get("by", ["gender"]), analysis.settings.age_bands).at(
        given.get("k", 10)
    )
    say(" ".join(result.answer), *result.notes)
    show(result.audience, options, DELIVERY_COLUMNS)


def report(options: Namespace) -> None:
    from adscore.report.build import build_report

    out = getattr(options, "out", Path("adscore-report.html"))
    out.write_text(build_report(_open(options)), encoding="utf-8")
    say(f"Wrote {out}.")


def leaderboard(options: Namespace) -> None:
    analysis = _open(options)
    board = analysis.run(
        adscore.leaderboard, analysis.study, **_given(options, "models split k folds seed embedding")
    )
    say(*board.notes, board.headline)
    show(board.table, options, STANDINGS)


def tune(options: Namespace) -> None:
    analysis = _open(options)
    found = analysis.run(adscore.tune, analysis.study, **_given(options, "model trials folds seed embedding"))
    settings = " ".join(f"{name}={value:.6g}" for name, value in found.settings.items())
    say(found.headline, f"Use it with: --features {' '.join(found.features)} --settings {settings}")
    show(found.trials, options)


def recommend(options: Namespace) -> None:
    from adscore.data.load import load_people

    named = _given(options, "people person persona")
    if len(named) != 1:
        raise InputError(
            "Say whose ads to rank, with one of --people FILE, --person ID or --persona NAME=VALUE."
        )
    analysis, (people,) = _open(options), named.values()
    if "people" in named:
        people = load_people(people, analysis.study)
        say(*people.attrs["notes"])
    given = _given(options, "traits k model seed embedding features settings")
    table = analysis.run(adscore.recommend, analysis.study, people, **given)
    say(*table["note"].unique())
    show(table, options, ["person", "rank", "ad", "category", "probability", "stars", "reasons"])


def demo(options: Namespace) -> None:
    from adscore.data.write import write_study

    write_study(adscore.demo_study(**_given(options, "people ads responses_per_person seed")), options.out)
    say(f"Wrote the synthetic study to {options.out}.")


def _given(options: Namespace, names: str) -> dict[str, Any]:
    """Those of the named options that were given, as Python arguments. Names may be joined by commas."""
    given = {name: value for name, value in vars(options).items() if name in names.split()}
    given |= {name: dict(given[name]) for name in _MAPPINGS if name in given}
    return given | {name: ",".join(given[name]).split(",") for name in _NAME_LISTS if name in given}


def _open(options: Namespace) -> Analysis:
    """The input, under the options that hold for every command."""
    paths, given = (
        tuple(options.paths),
        _given(options, " ".join(["settings", *(f.name for f in fields(Settings))])),
    )
    out = getattr(options, "out", None)
    if out and any(out.resolve().is_relative_to(path.resolve()) for path in paths if path.exists()):
        raise InputError(
            f"--out {out} would overwrite the input, or become part of it. Choose another place."
        )
    check_band(given.get("band", BAND))
    check_whole("seed", given.get("seed", 0), 0)
    given["tuned"] = given.pop("settings", {})
    given |= {name: tuple(given[name]) for name in ("age_bands", "features") if name in given}
    origin = (
        None if paths == (Path(DEMO),) and not paths[0].exists() else paths[0] if len(paths) == 1 else paths
    )
    source = Source(paths[0].resolve().name, origin, **_given(options, "delimiter"))
    analysis = Analysis(source, Settings(**given), progress_line)
    if analysis.is_study:
        say(*analysis.study.notes, "This study is synthetic." if analysis.study.synthetic else "")
    elif unused := _given(options, "model split embedding features settings read_images"):
        raise InputError(
            f"--{next(iter(unused)).replace('_', '-')} needs a study, and {source.name} is a predictions table."
        )
    return analysis
