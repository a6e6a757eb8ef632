"""A conda-forge Python with the wheels that the executable packs, for any target system."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON_VERSION = "3.11"
FROM_REQUIREMENTS = (
    "chardet",
    "cloudpickle",
    "joblib",
    "numpy",
    "onnxruntime",
    "opencv-python-headless",
    "pillow",
    "threadpoolctl",
    "tqdm",
    "pyinstaller",
)


def pins() -> list[str]:
    lines = [(ROOT / f"requirements{kind}.txt").read_text() for kind in ("", "-networks", "-dev")]
    return [pin for pin in "".join(lines).split() if pin.partition("==")[0] in FROM_REQUIREMENTS]


def is_ready(home: Path) -> bool:
    stamp = home / "ready"
    return stamp.exists() and stamp.read_text().split() == pins()


def mark_ready(home: Path) -> None:
    (home / "ready").write_text("\n".join(pins()))


def create(home: Path, platform: str, packages: Sequence[str] = ()) -> None:
    """Empties `home`, and puts the Python in its folder `python`."""
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    command = ["micromamba", "create", "--yes", "--quiet", "--root-prefix", str(home / "mamba")]
    command += ["--prefix", str(home / "python"), "--platform", platform]
    command += ["--override-channels", "-c", "conda-forge"]
    subprocess.run([*command, f"python={PYTHON_VERSION}", *packages], check=True)


def install(site_packages: Path, platforms: Sequence[str], extras: Sequence[str] = ()) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade"]
    command += ["--only-binary=:all:", "--target", str(site_packages)]
    command += ["--python-version", PYTHON_VERSION, *(f"--platform={tag}" for tag in platforms)]
    subprocess.run([*command, *pins(), *extras], check=True)
