"""The CPU time of the commands that learn and measure, against that of scoring the training prints.

Takes a folder that holds the datasets `train` and `validation`.
"""

import sys
import tempfile
from pathlib import Path

from common import report
from runs import Cost, run


def cpu_seconds(cost: Cost) -> float:
    return cost.parent_cpu + cost.workers_cpu


def main(folder: Path, scratch: Path) -> None:
    training, test = folder / "train", folder / "validation"
    scoring = min(cpu_seconds(run([1, training, scratch / "s.txt", "--jobs", 1])) for _ in range(3))
    train = ["train", training, "--dataset", 1, "--models", scratch, "--force"]
    recipes = ["--descriptor", "lbp", "bsif", "steered", "--cache", scratch / "cache"]
    costs = {}
    for title, most, call in (
        ("train", 8, train),
        ("train --descriptor bsif", 7, [*train, "--descriptor", "bsif"]),
        ("compare, three recipes", 14, ["compare", training, "--test", test, *recipes]),
        ("evaluate --report", 5, ["evaluate", 1, test, "--report", scratch / "report.html"]),
    ):
        costs[title] = run([*call, "--jobs", 1])
        took = cpu_seconds(costs[title])
        report(f"{title} / scoring", f"{took:.1f} / {scoring:.1f} s", took / scoring, most=most)
        if title in ("train", "evaluate --report"):
            one, two = costs[title].seconds, run([*call, "--jobs", 2]).seconds
            report("  one core / two", f"{one:.1f} / {two:.1f} s", one / two, least=1.75)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), Path(name))
