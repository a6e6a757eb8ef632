import csv
import subprocess
import sys
from pathlib import Path

import pytest
from forked import run_forked

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
BIOMETRIKA = SHARED / "data" / "biometrika"
COMMAND = [sys.executable, str(ROOT / "liveness.py")]
# The default threshold gives up a few live prints, and tests need every one to pass.
DRAWN = ("--dataset", 1, "--sensor", "Drawn", "--target-ferrlive", 0)
SMALL = (128, 112)  # a frame with a third of the usual pixels, for tests that do not need them

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="needs ../shared, whose prints and filters may not be passed on"
)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def liveness(*arguments, status=0, fresh=False, **options):
    """Runs the command in a process of its own.

    With `fresh`, or any option but `cwd`, that is a new interpreter. A fork starts sooner, but all
    forks share their libraries, their environment and the seed of their hashes.
    """
    command = [*COMMAND, *map(str, arguments)]
    if fresh or options.keys() - {"cwd"} or sys.platform != "linux":
        run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    else:
        run = run_forked(command, timeout=300, **options)
    run.stderr = without_progress(run.stderr)
    assert run.returncode == status, run.stderr
    assert "Traceback" not in run.stderr
    return run


def without_progress(said):
    """Those lines come and go with the machine's speed."""
    return "".join(line for line in said.splitlines(True) if not line.startswith("Progress: "))


def refusal(*arguments, **options):
    """The one line that a wrong call ends with."""
    lines = liveness(*arguments, status=2, **options).stderr.splitlines()
    assert lines[-1].startswith("liveness: ")
    return lines[-1]


def write_list(path, entries):
    path.write_text("".join(f"{entry}\n" for entry in entries), encoding="utf-8")
    return path


def degrees(path):
    return [int(line) for line in path.read_text().splitlines()]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def score(folder, entries, *options, dataset=1, **how):
    """The rows of --details, after a check that the output file says the same."""
    listing = entries if isinstance(entries, Path) else write_list(folder / "list.txt", entries)
    output, details = folder / "scores.txt", folder / "details.csv"
    liveness(dataset, listing, output, "--details", details, *options, cwd=folder, **how)
    rows = rows_of(details)
    assert degrees(output) == [int(row["degree"]) for row in rows]
    return rows
