"""Limits, signals, full disks and locked files."""

import errno
import os
import signal
import struct
import subprocess
import time
import zipfile
import zlib
from pathlib import Path

import pytest
from helpers import COMMAND, ROOT, degrees, liveness, posix_only, refusal, rows_of, write_list
from PIL import Image

from fplive import limits

pytestmark = posix_only


def capped(**most):
    def apply():
        import resource

        for name, limit in most.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))

    return {"preexec_fn": apply}


TIGHT = capped(DATA=500 << 20, CPU=10)


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)


def declaring(path, width, height):
    Image.new("L", (64, 64)).save(path)
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">II", width, height)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)


def test_images_past_the_limits_are_refused_from_their_headers(tmp_path):
    sizes = [(50_000, 50_000), (10_000, 10_000), (2049, 2048), (8193, 64)]
    for index, size in enumerate(sizes):
        declaring(tmp_path / f"{index}.png", *size)
    sparse(tmp_path / "4.png", limits.MAX_IMAGE_BYTES + 1)
    (tmp_path / "5.png").write_bytes(b"\xff\xa0\xff\xa2\x00\x11\x00\xff" + b"\xff" * 20)
    os.mkfifo(tmp_path / "pipe.png")
    write_list(tmp_path / "list.txt", [*(f"{n}.png" for n in range(6)), "pipe.png", "/dev/zero"])
    run = liveness(1, "list.txt", "out.txt", "--jobs", 2, cwd=tmp_path, **TIGHT)
    assert run.stderr.splitlines()[-1].endswith("8 failed (too large: 6, unreadable image: 2)")
    assert len(run.stderr.splitlines()) == 10


def test_a_huge_or_endless_list_is_refused(tmp_path):
    sparse(tmp_path / "zeros.txt", 1 << 32)
    os.mkfifo(tmp_path / "pipe.txt")
    assert "not a text file" in refusal(1, "zeros.txt", "out.txt", cwd=tmp_path, **TIGHT)
    assert "a pipe" in refusal(1, "pipe.txt", "out.txt", cwd=tmp_path, **TIGHT)


@pytest.mark.parametrize("packed", [False, True])
def test_a_bundle_past_the_limit_is_refused(tmp_path, packed):
    sparse(tmp_path / "big", limits.MAX_ARCHIVE_BYTES + 1)
    if packed:
        with zipfile.ZipFile(
            tmp_path / "big.fplive", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive:
            archive.write(tmp_path / "big", "header.json")
    else:
        (tmp_path / "big").rename(tmp_path / "big.fplive")
    assert "larger than 256 MiB" in refusal("models", "--models", tmp_path, **TIGHT)


def test_the_docs_state_the_limits():
    page = (ROOT / "docs" / "scoring.md").read_text("utf-8")
    counts = limits.MIN_SIDE, limits.MAX_SIDE, limits.MAX_PIXELS, limits.MAX_LINE_LENGTH
    sizes = limits.MAX_IMAGE_BYTES, limits.MAX_ARCHIVE_BYTES, limits.ENCODING_BYTES
    stated = [
        *(f"{n:,}" for n in counts),
        *(f"{n >> 20} MiB" for n in sizes),
        f"{limits.WSQ_SECONDS} s",
    ]
    assert [each for each in stated if each not in page] == []


def stopped(arguments, folder, stop):
    """Sends the signal once the command has written its first line."""
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stderr.readline()
    time.sleep(0.2)  # past the checks, and into the work
    process.send_signal(stop)
    said = process.communicate(timeout=60)[1]
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before
    assert "Traceback" not in said
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_the_earlier_output_and_nothing_else(tmp_path, live, stop):
    write_list(tmp_path / "list.txt", ["gone.png", *[live] * 50_000])
    write_list(tmp_path / "out.txt", [7])
    stopped([1, "list.txt", "out.txt", "--details", "out.csv"], tmp_path, getattr(signal, stop))


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_stopped_training_leaves_the_earlier_bundle(tmp_path, training_set, models, stop):
    (tmp_path / "old.fplive").write_bytes((models / "dataset-1.fplive").read_bytes())
    stopped(
        ["train", training_set, "--dataset", 1, "--models", ".", "--force"],
        tmp_path,
        getattr(signal, stop),
    )


def test_a_full_disk_leaves_earlier_files_whole(tmp_path, small_test_set, models):
    (tmp_path / "old.fplive").write_bytes((models / "dataset-1.fplive").read_bytes())
    write_list(tmp_path / "list.txt", ["gone.png"] * 1000)
    write_list(tmp_path / "out.txt", [7])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    training = "train", small_test_set, "--dataset", 1, "--models", ".", "--force"
    for arguments in ((1, "list.txt", "out.txt"), training):
        assert os.strerror(errno.EFBIG) in refusal(*arguments, cwd=tmp_path, **capped(FSIZE=1000))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_scores_are_kept_when_the_output_cannot_be_replaced_at_the_end(tmp_path, live):
    write_list(tmp_path / "list.txt", ["gone.png", *[live] * 500])
    command = [*COMMAND, "1", "list.txt", "out.txt", "--details", "out.csv"]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    process.stderr.readline()
    (tmp_path / "out.txt").mkdir()  # stands in for Excel's lock, which POSIX does not have
    said = process.stderr.read()
    assert process.wait() == 2
    scores, details = said.strip().rpartition("the finished results are in ")[2].split(" and ")
    assert not (tmp_path / "out.csv").exists()
    assert len(degrees(Path(scores))) == len(rows_of(Path(details))) == 501
