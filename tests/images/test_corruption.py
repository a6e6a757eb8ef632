"""Seeded truncations and corruptions. FUZZ_CASES sets how many of each kind."""

import os
import re

import numpy as np
import pytest
from helpers import degrees, liveness, write_list
from image_files import every_format
from PIL import ImageFile

from fplive import Detector, SetupError, match
from fplive.cli import main
from fplive.datasets.labelled import read_dataset
from fplive.errors import CannotJudgeError
from fplive.files.lists import ImageList
from fplive.images.loading import load_grey, pixel_digest
from fplive.training.synthetic import synthetic_print

CASES = int(os.environ.get("FUZZ_CASES", "30"))
FILES = every_format(synthetic_print(1, 1, live=True)[48:176, 32:160])


def corruptions(data, count=CASES):
    """Cuts, changed bytes and insertions; half of them near an end, where the headers are."""
    for seed in range(count):
        rng, broken = np.random.default_rng(seed), bytearray(data)
        reach = min(len(data), 700) if seed % 2 else len(data)
        places = rng.integers(reach, size=rng.integers(1, 6)) * (-1 if seed % 8 == 7 else 1)
        if seed % 3 == 0:
            del broken[places[0] :]
        elif seed % 9 == 1:
            broken[places[0] : places[0]] = rng.bytes(8)
        else:
            for place in places:
                broken[place] = rng.integers(256)
        yield bytes(broken)


def test_broken_images_never_crash_or_misalign_a_batch(tmp_path, small_models, small_live):
    broken = [data for make in FILES.values() for data in corruptions(make())]
    entries = []
    for index, data in enumerate(broken):
        (tmp_path / str(index)).write_bytes(data)
        entries += [index, small_live]
    write_list(tmp_path / "list.txt", entries)
    run = liveness(1, "list.txt", "out.txt", "--models", small_models, cwd=tmp_path)
    found = degrees(tmp_path / "out.txt")
    assert found[1::2] == [Detector(1, small_models).score(small_live).degree] * len(broken)
    assert -1000 in found
    assert len(re.findall(r"line \d+: \d+: ", run.stderr)) == found.count(-1000)


@pytest.mark.parametrize("kind", [kind for kind in FILES if kind != "wsq"])
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_forgiving_pillow_changes_no_outcome(monkeypatch, kind):
    def outcome(data, forgiving):
        monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", forgiving)
        try:
            return pixel_digest(load_grey(data))
        except CannotJudgeError:
            return None

    broken = list(corruptions(FILES[kind]()))
    strict = [outcome(data, False) for data in broken]
    assert None in strict
    assert [outcome(data, True) for data in broken] == strict


def test_a_broken_bundle_is_refused_or_still_the_same(tmp_path, models, live):
    expected, refused = Detector(1, models).score(live), 0
    for data in corruptions((models / "dataset-1.fplive").read_bytes(), 4 * CASES):
        (tmp_path / "broken.fplive").write_bytes(data)
        try:
            assert Detector(1, tmp_path).score(live) == expected
        except SetupError:
            refused += 1
    assert refused > CASES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("reader", ["list", "manifest"])
def test_a_broken_text_file_is_read_or_refused_in_one_line(tmp_path, reader, encoding):
    rows = ["path;label;subject", *(f'"élève/{n}_1.png";live;{n}' for n in range(20))]
    path, counts = tmp_path / "text", []
    for data in corruptions("\r\n".join(rows).encode(encoding), 2 * CASES):
        path.write_bytes(data)
        try:
            if reader == "list":
                images = ImageList(path)
                assert images.check_against(tmp_path / "out") == len(list(images))
            counts.append(len(list(images) if reader == "list" else read_dataset(path).items))
        except SetupError as error:
            assert "\n" not in str(error)
    assert 0 < max(counts) <= len(rows) + 5


@pytest.mark.parametrize("side", [0, 1])
def test_broken_images_cost_only_their_own_pairs(tmp_path, models, live, side):
    broken = [data for make in FILES.values() for data in corruptions(make(), CASES // 5)]
    for index, data in enumerate(broken):
        (tmp_path / str(index)).write_bytes(data)
    mixed = write_list(tmp_path / "mixed", (e for n in range(len(broken)) for e in (n, live)))
    sound = write_list(tmp_path / "sound", [live] * 2 * len(broken))
    lists = (sound, mixed) if side else (mixed, sound)
    run = liveness(1, *lists, "live.txt", "ims.txt", "--models", models, cwd=tmp_path)
    found, expected = degrees(tmp_path / "ims.txt"), Detector(1, models).verify(live, live)
    assert found[1::2] == [expected.degree] * len(broken)
    assert len(re.findall(r"line \d+: \d+: ", run.stderr)) == found.count(-1000) > 0
    if side:
        liveness(1, mixed, "alone.txt", "rows.npy", "--models", models, cwd=tmp_path)
        assert degrees(tmp_path / "alone.txt") == degrees(tmp_path / "live.txt")
        rows, failed = (
            np.load(tmp_path / "rows.npy"),
            np.equal(degrees(tmp_path / "live.txt"), -1000),
        )
        assert np.isfinite(rows).all()
        assert (rows.any(axis=1) != failed).all()
    else:
        assert set(degrees(tmp_path / "live.txt")) == {expected.liveness.degree}
        liveness("match", *lists, "match.txt", cwd=tmp_path)
        scores = np.loadtxt(tmp_path / "match.txt")
        assert set(scores[1::2]) == {match(live, live).score}
        assert ((scores == -1000) == np.equal(found, -1000)).all()


def test_a_broken_list_of_pairs_is_matched_or_refused_in_one_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sound = write_list(tmp_path / "sound", (f"élève/{n}.png" for n in range(9)))
    outcomes = set()
    for data in corruptions(sound.read_bytes(), 2 * CASES):
        (tmp_path / "broken").write_bytes(data)
        write_list(tmp_path / "out", ["7.00"])
        try:
            main._run(["match", "sound", "broken", "out"])
        except SetupError as error:
            assert "\n" not in str(error)
        outcomes.add(tuple((tmp_path / "out").read_text().split()))
    assert outcomes == {("7.00",), ("-1000",) * 9}
