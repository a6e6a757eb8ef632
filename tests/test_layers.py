import ast
import re
import subprocess
import sys
from collections import Counter

from fplive.files.places import PACKAGE

LAYERS = [
    *("arrays", "errors", "limits", "parallel", "images", "files", "metrics", "ridges"),
    *("descriptors", "liveness", "matching", "recognition", "datasets", "training", "evaluation"),
    *("cli", "testing"),
]
SOURCES = {path: path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}


def test_every_module_lies_in_a_layer_and_imports_only_those_before_it():
    imports = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), imported)
        for path, text in SOURCES.items()
        for imported in re.findall(r"(?:from|import) fplive\.(\w+)", text)
        if path != PACKAGE / "__init__.py"
    }
    assert ("liveness", "ridges") in imports
    assert {path.stem for path in PACKAGE.glob("*.py")} == {"__init__", *LAYERS[:4]}
    assert {pair for pair in imports if LAYERS.index(pair[1]) > LAYERS.index(pair[0])} == set()


def test_a_name_belongs_to_one_class():
    trees = map(ast.parse, SOURCES.values())
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_scoring_loads_nothing_below_recognition_but_its_command():
    script = "import sys, fplive.cli.main, fplive.cli.score, fplive.cli.match; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "fplive.recognition" in loaded
    assert not re.findall(r"fplive\.(?:datasets|training|evaluation)", loaded)
