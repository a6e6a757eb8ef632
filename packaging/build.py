"""Builds dist/LIVENESS_XYZ.exe: verifies the bundles, freezes the program and checks the result."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import conda
import conformance
import linux
import plugins
import wine

from fplive.datasets.editions import missing_sensors
from fplive.errors import SetupError
from fplive.files.places import shipped
from fplive.liveness.store import Store

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xyz", required=True, help="your participant number, such as 042")
    parser.add_argument(
        "--models", type=Path, help="pack these bundles in place of the shipped ones"
    )
    parser.add_argument("--native", action="store_true", help="build for this system, without Wine")
    parser.add_argument("--dist", type=Path, default=ROOT / "dist", help="where the result goes")
    options = parser.parse_args()
    if not re.fullmatch("[A-Za-z0-9]+", options.xyz):
        parser.error("--xyz takes letters and digits only")
    store = Store.open(options.models and options.models.expanduser())
    store.verify()

    under_wine = os.name != "nt" and not options.native
    name = f"LIVENESS_{options.xyz}"
    result = options.dist / (f"{name}.exe" if under_wine or os.name == "nt" else name)
    # An earlier build must not be mistaken for this one if this one fails.
    result.unlink(missing_ok=True)
    work = ROOT / "build" / ("wine" if under_wine else "native")
    freeze(name, store, work, under_wine)

    draft = work / result.name
    program = ["wine", str(draft)] if under_wine else [str(draft)]
    environment = wine.environment() if under_wine else None
    for path, bundle in store.bundles.items():
        gap = conformance.check(program, environment, path)
        print(f"Packed {bundle.card}\n  its margins agree with the source's within {gap:.0e}")
    conformance.check_matcher(program, environment)
    print("Its match scores equal the source's")
    options.dist.mkdir(parents=True, exist_ok=True)
    for path in (work / f"{name}-licences.txt", draft):
        shutil.move(path, options.dist / path.name)
    print(f"Built {result}, {result.stat().st_size / 1e6:.1f} MB")
    if sys.platform == "linux" and not under_wine:
        print((work / f"{name}-glibc.txt").read_text())
    cards = [card for card in store.cards.values() if not card.user_specific]
    for sensor in missing_sensors((card.dataset, card.edition) for card in cards):
        print(f"WARNING: it has no bundle for {sensor}, so that call will fail.")
    research = Store.open(shipped("models")).cards.values()
    if any(card in research for card in store.cards.values()):
        print("It holds fplive's small research model. To submit your own, name MODELS (--models).")


def freeze(name: str, store: Store, work: Path, under_wine: bool) -> None:
    path = wine.windows_path if under_wine else lambda path: str(path.resolve())
    arguments = ["-m", "PyInstaller", "--noconfirm", "--clean", "--log-level", "ERROR"]
    arguments += [
        "--distpath",
        path(work),
        "--workpath",
        path(work / "work"),
        path(ROOT / "build.spec"),
    ]
    variables = {"FPLIVE_NAME": name, "FPLIVE_MODELS": path(store.folder)}
    plugins.gather(store.bundles.values(), work / "plugins")
    variables["FPLIVE_PLUGINS"] = path(work / "plugins")
    has_network = any(bundle.model.pipeline.networks for bundle in store.bundles.values())
    variables["FPLIVE_NETWORKS"] = "yes" if has_network else ""
    target = wine if under_wine else linux if linux.is_available() else None
    if target:
        if has_network:
            require_packed_runtime()
        target.set_up()
    print(f"Freezing {name}; this takes a minute or two", flush=True)
    if target:
        target.run_python(arguments, variables)
    else:
        subprocess.run([sys.executable, *arguments], env=os.environ | variables, check=True)


def require_packed_runtime() -> None:
    """Two versions round differently, so the source could not vouch for the frozen program."""
    [pin] = (each for each in conda.pins() if each.startswith("onnxruntime=="))
    if pin != f"onnxruntime=={version('onnxruntime')}":
        raise SetupError(f"the program is checked against this Python, so pip install {pin}")


if __name__ == "__main__":
    try:
        main()
    except conformance.MismatchError as error:
        sys.exit(f"build: the frozen program does not agree with the source: {error}")
    except (SetupError, subprocess.CalledProcessError) as error:
        sys.exit(f"build: {error}")
