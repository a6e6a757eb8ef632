"""Builds the Windows executable and runs it under Wine, with no Python on its path."""

import importlib
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import scipy.io
from example_plugin import install
from helpers import BIOMETRIKA, ROOT, degrees, liveness, needs_shared, rows_of, score, write_list
from PIL import Image

from fplive.descriptors.networks.pooling import PooledNetwork
from fplive.descriptors.registry import DESCRIPTORS
from fplive.liveness.store import Store

pytestmark = pytest.mark.exe
sys.path.append(str(ROOT / "packaging"))
wine, conformance = map(importlib.import_module, ("wine", "conformance"))


def build(*options, env=None):
    command = [sys.executable, ROOT / "packaging" / "build.py", "--xyz", "042", *options]
    return subprocess.run(command, capture_output=True, text=True, env=env)


@pytest.fixture(scope="module")
def exe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run = build("--dist", folder)
    assert run.returncode == 0, run.stderr
    assert "small research model" in run.stdout
    return folder / "LIVENESS_042.exe"


def windows(*command, cwd, status=0, given=b""):
    run = subprocess.run(
        ["wine", *map(str, command)],
        cwd=cwd,
        env=wine.environment(),
        input=given,
        capture_output=True,
    )
    said = (run.stdout + run.stderr).decode("cp1252", "replace")
    assert run.returncode == status, said
    return said


def test_it_is_a_small_64_bit_console_program(exe):
    content = exe.read_bytes()
    header = int.from_bytes(content[60:64], "little")
    assert content[header : header + 6] == b"PE\0\0\x64\x86"
    assert content[header + 92] == 3  # the console subsystem
    assert len(content) <= 65e6


@needs_shared
def test_it_equals_the_source_on_the_validation_prints(exe, tmp_path):
    paths = sorted((BIOMETRIKA / "validation").rglob("*.png"))
    expected = [int(row["degree"]) for row in score(tmp_path, paths)]
    write_list(tmp_path / "windows.txt", map(wine.windows_path, paths))
    windows(exe, 1, "windows.txt", "out.txt", cwd=tmp_path)
    assert degrees(tmp_path / "out.txt") == expected
    assert len(set(expected)) > 20


@needs_shared
def test_it_equals_the_source_in_the_later_forms(exe, tmp_path):
    """The lists are long enough for worker processes."""
    paths = sorted((BIOMETRIKA / "validation").rglob("*.png"))
    for name, listed in (("t", paths[-1:] + paths[:-1]), ("p", paths)):
        write_list(tmp_path / name, listed * 3)
        write_list(tmp_path / f"windows-{name}", map(wine.windows_path, listed * 3))
    for form in ("1 {0}p {0}a {0}e.mat", "1 {0}t {0}p {0}b {0}c", "match {0}t {0}p {0}d"):
        liveness(*form.format("").split(), cwd=tmp_path)
        windows(exe, *form.format("windows-").split(), "--jobs", 2, cwd=tmp_path)
    for name in "abcd":
        assert (tmp_path / f"windows-{name}").read_text() == (tmp_path / name).read_text()
    assert max(degrees(tmp_path / "c")) >= 50
    rows = (scipy.io.loadmat(tmp_path / name)["embeddings"] for name in ("e.mat", "windows-e.mat"))
    np.testing.assert_allclose(*rows, atol=1e-3)


@pytest.mark.parametrize("victim", ["worker", "parent"])
def test_its_workers_end_with_it_and_it_with_them(exe, tmp_path, live, victim):
    write_list(tmp_path / "list.txt", [wine.windows_path(live)] * 5_000)
    command = ["wine", exe, "1", "list.txt", "out.txt", "--jobs", "2"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    run = subprocess.Popen(command, cwd=tmp_path, env=wine.environment(), **pipes)

    def copies(word):
        """Wine's processes are nobody's children, so they are told by this build's path."""
        found = psutil.process_iter(["cmdline"])
        calls = ((each, " ".join(each.info["cmdline"] or [])) for each in found)
        own = wine.windows_path(exe)
        return [p for p, call in calls if own in call and word in call and p.pid != run.pid]

    while len(workers := copies("--multiprocessing-fork")) < 2:
        assert run.poll() is None
        time.sleep(0.1)
    if victim == "parent":  # a worker is killed at once, while it is still starting
        time.sleep(3)
    (workers if victim == "worker" else copies("list.txt"))[0].kill()
    said = run.communicate(timeout=60)[1].decode("cp1252")
    if victim == "worker":
        assert (run.returncode, "a worker process crashed" in said) == (2, True)
    deadline = time.monotonic() + 30
    while copies(""):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not (tmp_path / "out.txt").exists()


def test_windows_paths_lists_and_consoles(exe, tmp_path, models, live, fake):
    expected = [int(row["degree"]) for row in score(tmp_path, [live, fake], "--models", models)]
    folder = tmp_path / "données 指紋"
    shutil.copytree(models, folder / "models")
    shutil.copy(live, folder / "é.png")
    Image.open(fake).save(folder / "偽.tif", compression="tiff_lzw")
    (folder / "壊.png").write_bytes(live.read_bytes()[:999])
    listed = [f'"{wine.windows_path(folder / name)}"' for name in ("é.png", "壊.png", "偽.tif")]
    (folder / "list.txt").write_bytes("\r\n".join(listed).encode("utf-16"))
    shutil.copy(exe, folder)
    command = f"chcp 437 && {exe.name} 1 list.txt out.txt --models models --jobs 2"
    said = windows("cmd", "/c", command, cwd=folder)
    assert degrees(folder / "out.txt") == [expected[0], -1000, expected[1]]
    assert "\\u58ca.png: unreadable image" in said


def test_it_enrols_identifies_and_serves(exe, tmp_path, models, live):
    for name, source in (("a.png", live), ("b.png", live.with_name("21_2.png"))):
        shutil.copy(source, tmp_path / name)
    write_list(tmp_path / "prints.csv", ["path,finger", "a.png,Zoë"])
    write_list(tmp_path / "probes.txt", ["b.png"])
    own = "--models", wine.windows_path(models)
    windows(exe, "gallery", "add", "g", "prints.csv", "--dataset", 1, *own, cwd=tmp_path)
    windows(exe, "identify", 1, "g", "probes.txt", "who.csv", *own, cwd=tmp_path)
    liveness("identify", 1, "g", "probes.txt", "ours.csv", "--models", models, cwd=tmp_path)
    [theirs], [ours] = (rows_of(tmp_path / name) for name in ("who.csv", "ours.csv"))
    assert (theirs["finger"], theirs) == ("Zoë", ours)
    request = b'{"op": "identify", "path": "b.png"}\r\n'
    assert '"Zo\\u00eb"' in windows(exe, "serve", 1, "g", *own, cwd=tmp_path, given=request)


def test_exit_statuses_and_the_other_commands(exe, tmp_path):
    write_list(tmp_path / "list.txt", ["gone.png"])
    for arguments, status, said in (
        (["1", "list.txt", "out.txt"], 0, "0 of 1 image,"),
        (["2", "list.txt", "out.txt"], 2, "no bundle for dataset 2"),
        (["1", "a", "b", "c", "d"], 2, "5 arguments mean"),
        (["train", "data"], 2, "needs the fplive Python package"),
        (["evaluate"], 2, "needs the fplive Python package"),
        (["models"], 0, "checksum: verified"),
        (["--version"], 0, "fplive "),
        (["--help"], 0, "NDATASET INPUTFILE OUTPUTFILE"),
    ):
        assert said in windows(exe, *arguments, cwd=tmp_path, status=status)
    notices = windows(exe, "--licences", cwd=tmp_path)
    assert all(
        f"\n{name} " in notices for name in ("Python", "numpy", "opencv-python-headless", "pillow")
    )


def test_every_descriptor_conforms_and_a_wrong_model_does_not(exe, tmp_path, test_set):
    plain = (name for name, kind in DESCRIPTORS.items() if not issubclass(kind, PooledNetwork))
    every = "++".join(plain).replace("msbsif", "msbsif:bits=6")
    liveness("train", test_set, "--dataset", 1, "--descriptor", every, "--models", tmp_path)
    [bundle], program = Store.open(tmp_path).bundles, ["wine", str(exe)]
    conformance.check(
        [*program, "--models", wine.windows_path(tmp_path)], wine.environment(), bundle
    )
    with pytest.raises(conformance.MismatchError):
        conformance.check(program, wine.environment(), bundle)


@pytest.fixture(scope="module")
def with_networks(tmp_path_factory, test_set):
    """A folder with a bundle for dataset 2 that has both networks, with their published weights."""
    folder = tmp_path_factory.mktemp("networks")
    options = "--dataset", 2, "--sensor", "Mine", "--descriptor", "steered+dino+resnet"
    liveness("train", test_set, *options, "--models", folder)
    return folder


def test_the_runtime_is_packed_only_for_a_bundle_with_a_network(exe, tmp_path, with_networks):
    assert "onnxruntime" not in windows(exe, "--licences", cwd=tmp_path)
    write_list(tmp_path / "list.txt", ["gone.png"])
    call = 2, "list.txt", "out.txt", "--models", wine.windows_path(with_networks)
    assert "build the executable again" in windows(exe, *call, cwd=tmp_path, status=2)
    run = build("--models", with_networks, "--dist", tmp_path)  # which compares it with the source
    assert run.returncode == 0, run.stderr
    assert (tmp_path / exe.name).stat().st_size <= 95e6
    assert "\nonnxruntime " in (tmp_path / "LIVENESS_042-licences.txt").read_text("utf-8")


def test_a_participants_bundles_replace_the_shipped_one(tmp_path, test_set, with_networks):
    own = shutil.copytree(with_networks, tmp_path / "own")
    options = "--dataset", 3, "--user-specific", "--sensor", "Mine"
    liveness("train", test_set, *options, "--models", own)
    env, options = install(tmp_path / "site"), ("--dataset", 4, "--descriptor", "gradients")
    liveness("train", test_set, *options, "--sensor", "Plugged", "--models", own, env=env)
    run = build("--native", "--models", own, "--dist", tmp_path, env=env)
    shutil.rmtree(tmp_path / "site")
    assert run.returncode == 0, run.stderr
    assert "Packed dataset 2, Mine" in run.stdout
    assert "research" not in run.stdout
    assert "glibc 2.27 or later, which Ubuntu 18.04 has" in run.stdout
    listing = subprocess.check_output([tmp_path / "LIVENESS_042", "models"], text=True)
    assert (listing.count("Mine"), listing.count("Biometrika")) == (2, 0)
    assert "recipe: gradients" in listing
    assert "fplive-gradients==1.0" in build("--models", own, "--dist", tmp_path).stderr
    (own / "dataset-4.fplive").unlink()
    shutil.copy(own / "dataset-2.fplive", own / "copy.fplive")
    assert "both for dataset 2" in build("--models", own, "--dist", tmp_path).stderr
