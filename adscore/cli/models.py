"""The commands that compare, tune and use models."""

from argparse import Namespace

import adscore
from adscore.cli.inputs import READING, open_input
from adscore.cli.options import (
    FOLDS,
    PRINTING,
    asking,
    command,
    fitting,
    flag,
    given,
    number_pair,
    one,
    pair,
    path,
    several,
)
from adscore.cli.output import say, show, show_result
from adscore.errors import InputError
from adscore.models import MODELS


@command(
    fitting("model", "folds", "seed", "embedding"),
    asking("k"),
    PRINTING,
    READING,
    paths="a study, or demo",
    value_per_click=one("AMOUNT", "what a click is worth, in any currency", float),
    table={
        "choices": ["overall", "categories", "history", "gaps"],
        "help": "the table to give (default: overall)",
    },
)
def value(options: Namespace) -> None:
    """Say what personality is worth, in clicks."""
    from adscore.evaluation import personality_value

    analysis, table = open_input(options), getattr(options, "table", "overall")
    chosen = given(options, "value_per_click model folds seed embedding")
    found = analysis.run(personality_value, analysis.study, analysis.question.k or 10, **chosen)
    if table == "overall":
        show_result(options, found, found.table)
    elif table == "categories":
        say(*found.answer.notes, found.headline)
        show(options, found.categories, found.readable_categories(), answer=found.answer)
    else:
        say(found.headline)
        part = found.by_history if table == "history" else found.gaps
        show_result(options, part, part)


@command(
    FOLDS,
    PRINTING,
    READING,
    share=one("SHARE", "of the features that Inf-FS keeps (default: 0.75)", float),
    alpha=one("WEIGHT", "Inf-FS's weight of spread against redundancy (default: 0.5)", float),
    supervised=flag("use the supervised form of Inf-FS"),
    tune_regularisation=flag("choose each model's C inside the folds, for both arms"),
)
def compare(options: Namespace) -> None:
    """Reproduce the paper's experiment, with and without the Big Five."""
    analysis = open_input(options)
    chosen = given(options, "folds seed share alpha supervised tune_regularisation")
    result = analysis.run(adscore.compare, analysis.study, **chosen)
    show_result(options, result, result.table)


@command(
    fitting("split", "folds", "seed", "embedding", "features"),
    asking("k"),
    PRINTING,
    READING,
    models=several("NAME", f"any of {', '.join(MODELS)} (default: all)"),
)
def leaderboard(options: Namespace) -> None:
    """Compare the person × ad models."""
    analysis = open_input(options)
    board = analysis.run(
        adscore.leaderboard,
        analysis.study,
        k=analysis.question.k or 10,
        **given(options, "models split folds seed embedding features"),
    )
    show_result(options, board, board.table)


@command(
    fitting("model", "folds", "seed", "embedding"),
    PRINTING,
    READING,
    trials=one("N", "how many settings to try (default: 20)", int),
)
def tune(options: Namespace) -> None:
    """Search a model's settings and feature groups."""
    analysis = open_input(options)
    found = analysis.run(adscore.tune, analysis.study, **given(options, "model trials folds seed embedding"))
    settings = " ".join(f"{name}={value:.6g}" for name, value in found.settings.items())
    show_result(options, found, found.trials)
    say(f"Use it with: --features {' '.join(found.features)} --settings {settings}")


@command(
    fitting("model", "seed", "embedding", "features", "settings"),
    asking("k"),
    PRINTING,
    READING,
    people=one("FILE", "a table of new people", path),
    person=one("ID", "one of the study's people"),
    persona=several("NAME=VALUE", "someone new, such as gender=F age=30 openness=1.5", pair),
    traits=several("TRAIT=SCORE", "in the place of their own", number_pair),
    include_answered=flag("let ads that the person has answered compete with the rest"),
)
def recommend(options: Namespace) -> None:
    """Give people's top ads, with the reasons."""
    from adscore.data import load_people

    named = given(options, "people person persona")
    if len(named) != 1:
        raise InputError(
            "Say whose ads to rank, with one of --people FILE, --person ID or --persona NAME=VALUE."
        )
    analysis, (people,) = open_input(options), named.values()
    if "people" in named:
        people = load_people(people, analysis.study)
        say(*people.attrs["notes"])
    chosen = given(options, "traits include_answered model seed embedding features settings")
    table = analysis.run(adscore.recommend, analysis.study, people, analysis.question.k or 10, **chosen)
    show_result(options, table, table)
