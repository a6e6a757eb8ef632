"""Progress where standard error is no terminal."""

import subprocess
import sys

import pytest
from helpers import write_list


@pytest.mark.parametrize(
    ("first", "later", "shown"), [(0, 0, [1, 2, 3]), (0, 999, [1]), (999, 0, [])]
)
def test_a_log_gets_a_line_whenever_one_is_due(tmp_path, live, first, later, shown):
    write_list(tmp_path / "p.txt", [live] * 3)
    script = (
        "import fplive.parallel as h, fplive.cli.main as m; "
        f"h.FIRST_SECONDS, h.LATER_SECONDS = {first}, {later}; m.main()"
    )
    command = [sys.executable, "-c", script, "1", "p.txt", "-"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    lines = [line for line in run.stderr.splitlines() if line.startswith("Progress")]
    assert lines == [f"Progress: scoring, {done} of 3" for done in shown]
    assert len(run.stdout.splitlines()) == 3
