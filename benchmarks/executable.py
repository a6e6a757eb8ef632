"""The executable's size, and its start beside a frozen `import numpy, cv2`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "packaging"))

import wine
from common import best_seconds, report


def main(executable: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "baseline.py").write_text("import numpy, cv2\n")
        (scratch / "list.txt").write_text("missing.png\n")  # so that only the start is timed
        folder = wine.windows_path(scratch)
        places = ["--distpath", folder, "--workpath", folder, "--specpath", folder]
        options = ["--onefile", "--log-level", "ERROR", *places]
        wine.run_python(["-m", "PyInstaller", *options, f"{folder}\\baseline.py"], {})
        run = partial(
            subprocess.run,
            cwd=scratch,
            env=wine.environment(),
            input=b"",
            capture_output=True,
            check=True,
        )
        took = best_seconds(
            7,
            ours=lambda: run(["wine", executable, "1", "list.txt", "out.txt"]),
            baseline=lambda: run(["wine", "baseline.exe"]),
        )
    ours, baseline = took.values()
    report("executable: MB", "", executable.stat().st_size / 1e6, most=65)
    report(
        "a list of one missing file / frozen import numpy, cv2",
        f"{ours:.2f} / {baseline:.2f} s",
        ours / baseline,
        most=1.5,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
