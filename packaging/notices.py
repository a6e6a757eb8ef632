"""Gathers the licence of everything that PyInstaller packs. Runs under the Python being frozen."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import distributions
from pathlib import Path

LICENCE_FILE = re.compile(
    r"(licen[cs]e|copying|(thirdparty)?notice)[^/]*(?<!\.py)(?<!\.pyc)$", re.IGNORECASE
)
LIBRARY = re.compile(r"\.(dll|so[.\d]*)$")
PUBLIC_DOMAIN = ("blessing", "Unlicense")  # as SQLite is, which so has no licence file
RICH = (".docx", ".rtf")
RULE = "=" * 79

Notice = tuple[str, list[Path]]


def notices(own_licence: Path, packed_files: Iterable[str], plugins: Path) -> str:
    packed = {_key(path) for path in packed_files}
    found = [
        ("fplive", [own_licence]),
        _python(),
        *_wheels(packed),
        *((path.parent.stem, [path]) for path in sorted(plugins.glob("*.dist-info/LICENSE"))),
        *_conda(packed),
        *_debian(packed),
    ]
    sections = []
    for title, paths in found:
        if not paths:
            raise SystemExit(f"{title} is packed, but its licence was not found")
        texts = dict.fromkeys(path.read_text("utf-8", "replace") for path in paths)
        sections.append("\n".join([RULE, title, RULE, *texts]))
    return "\n\n".join(sections)


def _key(path: str | Path) -> str:
    return os.path.normcase(os.path.abspath(path))


def _python() -> Notice:
    folders = Path(sys.base_prefix), Path(sysconfig.get_path("stdlib"))
    return f"Python {sys.version.split()[0]}", [
        p for each in folders for p in each.glob("LICENSE*.txt")
    ]


def _wheels(packed: set[str]) -> Iterator[Notice]:
    for wheel in sorted(distributions(), key=lambda wheel: wheel.name.lower()):
        files = [Path(str(wheel.locate_file(file))) for file in wheel.files or []]
        # PyInstaller's own bootloader is in every executable.
        if wheel.name == "pyinstaller" or any(_key(file) in packed for file in files):
            yield f"{wheel.name} {wheel.version}", [f for f in files if LICENCE_FILE.match(f.name)]


def _conda(packed: set[str]) -> Iterator[Notice]:
    """The libraries that come with a conda Python."""
    for record in sorted(Path(sys.base_prefix, "conda-meta").glob("*.json")):
        package = json.loads(record.read_text("utf-8"))
        libraries = (Path(sys.base_prefix, f) for f in package["files"] if LIBRARY.search(f))
        if package.get("license") in PUBLIC_DOMAIN:
            continue
        if any(_key(library) in packed for library in libraries):
            folder = Path(package["extracted_package_dir"], "info", "licenses")
            texts = [p for p in folder.rglob("*") if p.is_file() and p.suffix.lower() not in RICH]
            installed = (f for f in package["files"] if f.startswith("share/licenses/"))
            texts += [Path(sys.base_prefix, file) for file in installed]
            yield f"{package['name']} {package['version']}", texts


def _debian(packed: set[str]) -> Iterator[Notice]:
    """The system's libraries in a Linux binary."""
    libraries = [path for path in packed if path.startswith(("/lib", "/usr/lib")) and ".so" in path]
    if libraries and shutil.which("dpkg-query"):
        patterns = [f"*/{Path(path).name}" for path in libraries]
        owners = subprocess.run(["dpkg-query", "-S", *patterns], capture_output=True, text=True)
        for package in sorted({line.partition(":")[0] for line in owners.stdout.splitlines()}):
            yield package, list(Path("/usr/share/doc", package).glob("copyright"))
