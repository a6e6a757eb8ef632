"""The gallery and `identify`, through real files and the real commands."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from helpers import liveness, posix_only, refusal, rows_of, write_list
from PIL import Image

import fplive
from fplive import Detector, Gallery, RefusedPrintError, SetupError
from fplive.recognition import gallery_file, gallery_index
from fplive.training.synthetic import synthetic_print

FRAME = (340, 300)
VOUCHED = {"skip_liveness": True}


def drawn(finger, capture=1, live=True):
    return synthetic_print(finger, capture, live, FRAME)


@cache
def template(finger, capture=1):
    return fplive.make_template(drawn(finger, capture))


def saved(folder, finger, capture=1, live=True):
    path = folder / f"{finger}_{capture}_{live}.png"
    Image.fromarray(drawn(finger, capture, live)).save(path)
    return path


@pytest.fixture
def gallery(tmp_path):
    with Gallery(tmp_path / "g") as opened:
        for finger in (1, 2, 3):
            opened.add(f"finger {finger}", template(finger), **VOUCHED)
        yield opened


def test_a_search_gives_the_scores_of_match_and_accepts_only_the_right_finger(gallery):
    assert gallery.add("finger 2", template(2, 3), **VOUCHED)
    assert not gallery.add("finger 2", drawn(2, 3), **VOUCHED)
    assert gallery.fingers() == {"finger 1": 1, "finger 2": 2, "finger 3": 1}
    best, *others = gallery.search(drawn(2, 2))
    scores = [fplive.match(template(2, n), template(2, 2)).score for n in (1, 3)]
    assert (best.name, best.score, best.accepted) == ("finger 2", max(scores), True)
    assert fplive.match(gallery.template("finger 2"), template(2, 2)).score == best.score
    assert not any([*others, *gallery.search(template(4))])
    assert gallery.search("missing.png") == []


def test_the_threshold_follows_the_gallerys_size_and_is_never_below_50(gallery, monkeypatch):
    asked = []
    monkeypatch.setattr(gallery_index, "threshold_for", lambda rate: asked.append(rate) or 100)
    assert not any(gallery.search(template(1, 2), 3e-6) + gallery.search(template(1, 2)))
    gallery.remove("finger 3")
    gallery.search(template(1, 2), 3e-6)
    assert asked == pytest.approx([1e-6, 1e-4, 1.5e-6])
    with pytest.raises(SetupError, match="must be a share"):
        gallery.search(template(1), 1000)


def test_adding_refuses_what_is_poor_fake_or_anothers(gallery, models):
    checked = {"dataset": 1, "models": models}
    for image, options, reason in (
        (np.full(FRAME, 200, np.uint8), VOUCHED, "no fingerprint"),
        (drawn(5, live=False), checked, "looks fake"),
        (drawn(1, 2), checked, "matches 'finger 1'"),
    ):
        with pytest.raises(RefusedPrintError, match=reason):
            gallery.add("new", image, **options)
    assert "new" not in gallery.fingers()
    gallery.add("new", drawn(1, 2), allow_duplicate=True, **VOUCHED)
    assert [pair[:2] for pair in gallery.duplicates()] == [("finger 1", "new")]


def test_a_print_of_low_quality_is_refused_although_it_gives_a_template(gallery):
    with pytest.raises(RefusedPrintError, match="too poor"):
        gallery.add("new", fplive.Template(template(5).patterns, quality=5), **VOUCHED)


def test_identify_names_only_a_live_print_that_is_live_where_it_matches(gallery, models):
    detector, band = Detector(1, models), np.s_[50:290]
    composite = drawn(9)
    composite[band] = drawn(2, 2, live=False)[band]
    assert gallery.search(composite)[0].accepted
    found = [detector.identify(gallery, p) for p in (drawn(2, 2), drawn(2, 2, False), drawn(9))]
    assert [each.name for each in found] == ["finger 2", None, None]
    assert (found[1].score, found[1].reason[:4], found[2].reason) == (None, "fake", "no match")
    blind = (detector.model.classifier,)  # to leave the composite to the check of the matched area
    detector.model = type(detector.model)(detector.model.pipeline, blind)
    assert detector.identify(gallery, composite).name is None


def test_a_removed_finger_leaves_no_byte_and_other_readers_notice(tmp_path):
    names = [f"person {n:03} " + "x" * (7 * n % 90) for n in range(60)]
    with Gallery(tmp_path / "g") as writer, Gallery(tmp_path / "g") as reader:
        for n, name in enumerate(names):
            writer.add(name, template(1 if n == 31 else 2), allow_duplicate=True, **VOUCHED)
        assert reader.search(template(1, 2))[0].name == names[31]
        with pytest.raises(SetupError, match="nothing was removed"):
            writer.remove(names[31], "nobody")
        assert len(reader.fingers()) == 60
        writer.remove(*names[1::2])
        assert not any(reader.search(template(1, 2)))
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        stored, kept = template(1).to_bytes(), template(2).to_bytes()
        pieces = (stored[n : n + 24] for n in range(0, len(stored) - 24, 8))
        assert not [piece for piece in pieces if piece in content and piece not in kept]
        assert [name.encode() in content for name in names] == [True, False] * 30


@posix_only
@pytest.mark.parametrize("statements", [1, 2, 3])
def test_a_kill_in_mid_change_loses_only_that_change(tmp_path, gallery, statements):
    (tmp_path / "new").write_bytes(template(4).to_bytes())
    program = f"""
import os, sqlite3, fplive
gallery, seen = fplive.Gallery("g"), []
def watch(statement):
    seen.append(statement.startswith(("INSERT", "UPDATE")))
    if sum(seen[:-1]) == {statements}:
        os.kill(os.getpid(), 9)
def watched(*arguments, connect=sqlite3.connect, **options):
    database = connect(*arguments, **options)
    database.execute("PRAGMA cache_size = 1")  # so that the change reaches the file
    database.set_trace_callback(watch)
    return database
sqlite3.connect = watched
gallery.add("new", "new", skip_liveness=True)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("g*")} == {0o600}
    with Gallery(tmp_path / "g") as again:
        assert len(again.fingers()) == 3
        assert again.search(template(3, 2))[0]


def test_writers_at_once_enrol_one_finger_only_once(tmp_path):
    def add(n):
        with Gallery(tmp_path / "g") as own:
            try:
                return own.add(f"name {n}", template(1 + n % 2), **VOUCHED)
            except RefusedPrintError:
                return False

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(add, range(6))) == 2


def test_only_a_gallery_of_a_known_format_is_opened(tmp_path, gallery):
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.execute("CREATE TABLE mine (a)")
    (tmp_path / "text").write_text("my notes, which are no gallery")
    (tmp_path / "byte").write_text("1")
    for name in ("database", "text", "byte"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(SetupError, match="is not a gallery"):
            Gallery(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    with closing(sqlite3.connect(tmp_path / "g")) as database:
        database.execute(f"PRAGMA user_version = {gallery_file.FORMAT + 1}")
    with pytest.raises(SetupError, match="upgrade fplive"):
        Gallery(tmp_path / "g")


def test_another_releases_signatures_are_made_again(tmp_path, gallery):
    with closing(sqlite3.connect(tmp_path / "g")) as database, database:
        database.execute("UPDATE prints SET signature_version = -1, signatures = x'00'")
    with Gallery(tmp_path / "g") as again:
        assert again.search(template(3, 2)) == gallery.search(template(3, 2))


def test_the_commands_keep_any_name_as_text(tmp_path, models):
    names = {1: "=1+1", 2: "007", 3: "Zoë\u200c; DROP TABLE", 4: "NA", 6: "-x"}
    rows = [f"{saved(tmp_path, finger)},{name}" for finger, name in names.items()]
    rows += [f"{saved(tmp_path, 5, live=False)},fake", f"{saved(tmp_path, 2, 2)},twin"]
    write_list(tmp_path / "prints.csv", ["path,finger", *rows])

    def run(*words, status=0):
        return liveness(*words, cwd=tmp_path, status=status)

    assert "no gallery g" in refusal("gallery", "list", "g", cwd=tmp_path)
    said = run("gallery", "add", "g", "prints.csv", "--dataset", 1, "--models", models).stderr
    assert "Enrolled 5 of 7 prints, and refused 2" in said
    listed = run("gallery", "list", "g").stdout.split("\n")
    shown = ["finger,prints", "'-x,1", "007,1", "'=1+1,1", "NA,1", f"{names[3]},1"]
    assert [line.rsplit(",", 2)[0] for line in listed[:-1]] == shown

    probes = [saved(tmp_path, n, 2) for n in (1, 2, 7)] + [saved(tmp_path, 3, 2, False), "gone.png"]
    call = "identify", 1, "g", write_list(tmp_path / "probes.txt", probes)
    run(*call, "out.csv", "--models", models)
    assert [row["finger"] for row in rows_of(tmp_path / "out.csv")] == ["'=1+1", "007", "", "", ""]
    run(*call, "g", "--models", models, status=2)

    write_list(tmp_path / "twin.csv", ["path,finger", rows[-1]])
    add_twin = "gallery", "add", "g", "twin.csv", "--skip-liveness"
    assert "no print was added" in run(*add_twin, status=2).stderr
    run(*add_twin, "--allow-duplicates")
    run("gallery", "duplicates", "g", "twice.csv")
    assert [(r["finger"], r["other_finger"]) for r in rows_of(tmp_path / "twice.csv")] == [
        ("007", "twin")
    ]
    run("gallery", "remove", "g", "twin", "--", "=1+1", "-x")
    with Gallery(tmp_path / "g") as gallery:
        assert list(gallery.fingers()) == ["007", "NA", names[3]]
