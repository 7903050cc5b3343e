"""Run us and the peers side by side: `python -m benchmarks [TOPIC…]`. Prints a Markdown table a topic."""

import sys
from importlib import import_module

from benchmarks.harness import Row

TOPICS = (
    "audit",
    "paper",
    "models",
    "mitigation",
    "changes",
    "pages",
    "launch",
    "features",
    "scale",
    "shapes",
    "false_alarms",
    "verdicts",
    "plumbing",
    "value",
    "vision",
)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.3g} s"


def cells(row: Row) -> list[str]:
    peer = ratio = ""
    if row.peer_seconds:
        peer, times = f"{row.peer}: {duration(row.peer_seconds)}", row.peer_seconds / row.seconds
        ratio = (
            f"{times:,.{1 if times < 100 else 0}f}× faster" if times >= 1 else f"{1 / times:.2f}× its time"
        )
    goal = (
        row.goal
        + {True: " (met)", False: " (**missed**)", None: ""}[None if row.met is None else bool(row.met)]
    )
    memory = f"{row.peak_mb:,.0f} MB" if row.peak_mb else ""
    return [row.work, duration(row.seconds), peer, ratio, goal, memory, row.note]


for topic in sys.argv[1:] or TOPICS:
    if topic not in TOPICS:
        raise SystemExit(f"There is no topic {topic}. Choose from: {', '.join(TOPICS)}.")
    print(
        f"\n### {topic}\n\n| Work | Ours | Peer or floor | Ratio | Goal | Peak memory | Note |\n|{' --- |' * 7}"
    )
    for found in import_module(f"benchmarks.{topic}").run():
        print(f"| {' | '.join(cells(found))} |", flush=True)
