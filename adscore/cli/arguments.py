"""The options. They have the names of the Python arguments, and one that is left out keeps its default there."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any, NoReturn

from adscore.errors import InputError


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Bad options are bad input like any other: one message, without a screen of usage."""
        raise InputError(f"{message}. `{self.prog} --help` lists the options.")


def _path(text: str) -> Path:
    if not text:  # An unset shell variable would otherwise mean the working folder.
        raise ArgumentTypeError("the path is empty")
    return Path(text)


def _pair(text: str) -> tuple[str, str]:
    if "=" not in text:
        raise ArgumentTypeError(f"write NAME=VALUE, not '{text}'")
    name, _, value = text.partition("=")
    return name, value


def _number_pair(text: str) -> tuple[str, float]:
    name, value = _pair(text)
    return name, float(value)


def _several(metavar: str, help: str, type: Any = str) -> dict[str, Any]:
    return {"nargs": "+", "action": "extend", "metavar": metavar, "help": help, "type": type}


def _one(metavar: str, help: str, type: Any = str) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, "type": type}


def _flag(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


OPTIONS = {
    "format": {"choices": ["table", "csv", "json"], "help": "csv and json are whole and unrounded"},
    "out": _one("PATH", "write there, not to standard output", _path),
    "columns": _several("ROLE=COLUMN", "which column is which, such as score=p_hat", _pair),
    "delimiter": _one("CHAR", "of large CSV files and folders of them (default: comma)"),
    "click-from": _one("RATING", "the lowest rating that is a click", float),
    "read-images": _flag("add the images' text, labels and faces (needs the vision extra)"),
    "model": _one("NAME", "kernel, logistic, boosting, network or popularity"),
    "models": _several("NAME", "the models to compare (default: all)"),
    "split": _one("KIND", "what is held out: people (default), rows or ads"),
    "folds": _one("N", "the number of folds", int),
    "seed": _one("N", "the seed of all that is random (default: 0)", int),
    "embedding": _one("KIND", "words (default), or pretrained (needs the text extra)"),
    "features": _several("GROUP", "the feature groups to use (default: all)"),
    "settings": _several("NAME=NUMBER", "the model's own settings, as tune finds them", _number_pair),
    "by": _several("COLUMN", "the attributes that make the groups"),
    "within": _one("COLUMN", "measure in each slice of this column, such as category"),
    "only": _several("COLUMN=GROUP", "keep only these rows, such as category=Books", _pair),
    "threshold": _one("SCORE", "an ad is shown from this score", float),
    "reference": _one("GROUP", "the group to compare with (default: the largest)"),
    "metrics": _several("METRIC", "such as tpr fpr precision pairwise_accuracy"),
    "band": _one("GAP", "the largest acceptable gap (default: 0.1)", float),
    "age-bands": _several("AGE", "where age bands end (default: 20 40)", float),
    "k": _one("N", "how many ads each person sees (default: 10)", int),
    "fail-outside-band": _flag("exit with 1 if a gap is shown to be outside the band"),
    "mitigation": _several("METHOD", "such as reweighing, thresholds or equalized_odds"),
    "categories": _several("CATEGORY", "mitigate only in these"),
    "strength": _one("SHARE", "0 changes nothing, 1 (default) is the whole method", float),
    "slack": _one("GAP", "the gap that a constraint allows", float),
    "goal": _one("GOAL", "of thresholds: equal_opportunity, equalized_odds or equal_selection"),
    "balance": _one("KIND", "of smote: classes or groups"),
    "share": _one("SHARE", "of the features that Inf-FS keeps (default: 0.75)", float),
    "alpha": _one("WEIGHT", "Inf-FS's weight of spread against redundancy (default: 0.5)", float),
    "supervised": _flag("use the supervised form of Inf-FS"),
    "trials": _one("N", "how many settings to try (default: 20)", int),
    "people": _one("FILE", "a table of new people", _path),
    "person": _one("ID", "one of the study's people"),
    "persona": _several("NAME=VALUE", "someone new, such as gender=F age=30 openness=1.5", _pair),
    "traits": _several("TRAIT=SCORE", "in the place of their own", _number_pair),
}
_READ, _PRINT = "columns click-from read-images", "format out"
_FIT = "model split folds seed embedding features settings"
_AUDIT = f"threshold age-bands {_PRINT} {_READ} delimiter {_FIT}"
COMMANDS = {
    "compare": (
        "the paper's experiment: does personality help?",
        f"folds seed share alpha supervised {_PRINT} {_READ}",
    ),
    "predict": (
        "out-of-fold predictions, with or without a mitigation",
        f"{_FIT} mitigation by categories strength slack goal balance threshold age-bands {_PRINT} {_READ}",
    ),
    "audit": (
        "each group's rates and gaps, with by-person intervals",
        f"by within only reference metrics band k fail-outside-band {_AUDIT}",
    ),
    "scan": ("search every attribute, pair and slice for gaps", f"by within metrics {_AUDIT}"),
    "delivery": (
        "which categories reach which groups in each person's top k",
        f"by k age-bands {_PRINT} {_READ} {_FIT}",
    ),
    "report": ("write one HTML file to hand over", f"out threshold band age-bands {_READ} delimiter {_FIT}"),
    "leaderboard": (
        "compare the person × ad models",
        f"models split k folds seed embedding {_PRINT} {_READ}",
    ),
    "tune": (
        "search a model's settings and feature groups",
        f"model trials folds seed embedding {_PRINT} {_READ}",
    ),
    "recommend": (
        "the top ads for people, with the reasons",
        f"people person persona traits k model seed embedding features settings {_PRINT} {_READ}",
    ),
    "demo": ("write the synthetic study as tables", "seed"),
}


def command_parser(name: str) -> ArgumentParser:
    """The parser of one command."""
    description, options = COMMANDS[name]
    parser = _Parser(f"adscore {name}", description=description, argument_default=SUPPRESS)
    if name == "demo":
        parser.add_argument("--out", required=True, **_one("DIR", "the folder to write", _path))
        for option, meaning in (("people", "120"), ("ads", "300"), ("responses-per-person", "every ad")):
            parser.add_argument(f"--{option}", **_one("N", f"default: {meaning}", int))
    else:
        parser.add_argument(
            "paths", nargs="+", **_one("PATH", "a study, a predictions table, or demo", _path)
        )
    for option in options.split():
        parser.add_argument(f"--{option}", **OPTIONS[option])
    return parser


def dashboard_parser() -> ArgumentParser:
    """The parser of `adscore [PATH…]`."""
    listed = "\n".join(f"  {name:<12} {description}" for name, (description, _) in COMMANDS.items())
    parser = _Parser(
        "adscore",
        description="Open the dashboard, or run a command.",
        epilog=f"commands (adscore COMMAND --help):\n{listed}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("paths", nargs="*", **_one("PATH", "studies and predictions tables to offer", _path))
    parser.add_argument("--port", **_one("N", "default: 8501, or the next free one", int))
    parser.add_argument(
        "--host", **_one("ADDRESS", "listen there, for other machines too (default: 127.0.0.1)")
    )
    parser.add_argument("--allow-host", **_several("NAME", "the names that visitors use to reach it"))
    parser.add_argument("--no-browser", **_flag("do not open a browser"))
    parser.add_argument("--columns", **OPTIONS["columns"])
    parser.add_argument("--delimiter", default=",", **OPTIONS["delimiter"])
    return parser
