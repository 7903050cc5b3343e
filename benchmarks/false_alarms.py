"""How often intervals and scans report a gap where there is none."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import adscore
from benchmarks.harness import Row, reference_data, timed
from benchmarks.logs import simulated_log

LOGS = 400


def shuffled(table: pd.DataFrame, attributes: list[str], seed: int) -> pd.DataFrame:
    """The same log, with people's attributes dealt out again."""
    people = table.drop_duplicates("person").set_index("person")[attributes]
    dealt = people.set_axis(np.random.default_rng(seed).permutation(people.index))
    return table.drop(columns=attributes).join(dealt, on="person")


def interval_misses(logs: int, **shape: int) -> dict[str, float]:
    """The share of fair logs whose 95% interval leaves out zero: by metric, and by rows for TPR."""
    gaps = pd.concat(adscore.audit(simulated_log(seed=seed, **shape), reference="F") for seed in range(logs))
    men = gaps[gaps["group"] == "M"]
    by_person = (men["gap_low"] * men["gap_high"] > 0).groupby(men["metric"]).mean()
    by_row = (men["row_low"] * men["row_high"] > 0)[men["metric"] == "tpr"].mean()
    return by_person.to_dict() | {"tpr by rows": by_row}


def scan_alarms(make: Callable[[int], pd.DataFrame], logs: int) -> float:
    """The share of scans that flag anything."""
    return float(np.mean([adscore.scan(make(seed), seed=seed)["flagged"].any() for seed in range(logs)]))


def run() -> list[Row]:
    rows = []
    for name, men, least, most in (("43 of 120 people", 43, 0.03, 0.07), ("12 of 120 people", 12, 0, 0.09)):
        seconds, misses = timed(lambda men=men: interval_misses(2000, people=120, rows_each=60, men=men), 1)
        met = all(least <= share <= most for metric, share in misses.items() if "rows" not in metric)
        note = ", ".join(f"{metric} {share:.1%}" for metric, share in misses.items())
        rows.append(
            Row(f"False intervals, {name}", seconds, goal=f"{least:.0%}–{most:.0%}", met=met, note=note)
        )

    fair = {
        "30 people": lambda seed: simulated_log(30, 100, seed),
        "5,000 people": lambda seed: simulated_log(5000, 10, seed),
        "men 5× as active": lambda seed: simulated_log(120, 40, seed, men_activity=5),
        "men click more": lambda seed: simulated_log(120, 100, seed, men_clicks=1.5),
        "5,000 people, men 3× as active and click more": lambda seed: simulated_log(
            5000, 6, seed, men_activity=3, men_clicks=1.5
        ),
    }
    if folder := reference_data():
        real = adscore.load_predictions(folder / "seed-logs" / "baseline.csv")
        fair["baseline.csv shuffled"] = lambda seed: shuffled(
            real, ["age", "gender", "income", "country"], seed
        )
    for name, make in fair.items():
        seconds, share = timed(lambda make=make: scan_alarms(make, LOGS), 1)
        note = f"{share:.1%} of {LOGS} scans"
        rows.append(Row(f"False scans, {name}", seconds, goal="≤ 7.5%", met=share <= 0.075, note=note))
    return rows
