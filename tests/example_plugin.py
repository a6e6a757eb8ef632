"""The example plug-in, laid out in a folder as pip would, without the seconds of a build."""

import os
import tomllib

from helpers import ROOT

EXAMPLE = ROOT / "examples" / "fplive-gradients"


def install(folder, edit=("", ""), **changes):
    """Gives the environment of a program that sees it. `changes` replace its project's fields."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"] | changes
    metadata = folder / f"{project['name'].replace('-', '_')}.dist-info"
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    [(group, points)] = project["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    code = (EXAMPLE / "fplive_gradients.py").read_text()
    assert edit[0] in code
    (folder / "fplive_gradients.py").write_text(code.replace(*edit))
    search = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": search, "PYTHONDONTWRITEBYTECODE": "1"}
