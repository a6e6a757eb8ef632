import subprocess
import sys

import pytest
from example_plugin import EXAMPLE
from helpers import ROOT, degrees, write_list

pytestmark = pytest.mark.install


def test_an_installed_wheel_finds_its_model_filters_and_page(tmp_path, test_set, live):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)

    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "--constraint", ROOT / "requirements.txt", ROOT, EXAMPLE)
    write_list(tmp_path / "list.txt", [live])
    assert "Biometrika FX2000" in run("env/bin/liveness", "1", "list.txt", "out.txt").stderr
    run("env/bin/liveness", "train", test_set, "--dataset", "1", "--descriptor", "bsif+gradients")
    run("env/bin/liveness", "1", "list.txt", "out.txt", "--models", "my-models")
    assert degrees(tmp_path / "out.txt")[0] >= 50
    run(
        "env/bin/liveness", "evaluate", "1", test_set, "--models", "my-models", "--report", "r.html"
    )
    assert "How far to trust it" in (tmp_path / "r.html").read_text("utf-8")
