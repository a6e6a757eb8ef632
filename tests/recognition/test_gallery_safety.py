"""Nobody gets in under another's name, whatever happens to the lists, bundles and files."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, liveness, posix_only, refusal, rows_of, write_list
from test_gallery import VOUCHED, drawn, saved, template

import fplive
from fplive import Detector, Gallery, Outcome, RefusedPrintError, SetupError
from fplive.liveness.bundle import load_bundle, save_bundle
from fplive.liveness.stages import CorrectUnit
from fplive.recognition.enrolment import recipe_key

PEOPLE = {1: ("emp4", "R1"), 2: ("emp4", "L1"), 3: ("bob", "R1")}


@pytest.fixture
def gallery(tmp_path):
    opened = Gallery(tmp_path / "g")
    for number, (person, finger) in PEOPLE.items():
        opened.add(finger, template(number), person=person, **VOUCHED)
    return opened


def found(gallery, finger):
    return [(each.person, each.name) for each in gallery.search(template(finger, 2)) if each]


def with_card(models, folder, **changes):
    bundle = load_bundle(models / "dataset-1.fplive")
    folder.mkdir()
    save_bundle(replace(bundle, card=replace(bundle.card, **changes)), folder / "b.fplive")
    return folder


@pytest.mark.parametrize("put", [os.replace, shutil.copyfile])
def test_every_answer_comes_from_the_file_at_the_path_now(tmp_path, gallery, put):
    assert found(gallery, 1) == [PEOPLE[1]]
    other = Gallery(tmp_path / "other")  # the same numbers, for other fingers
    for number in (4, 5, 3):
        other.add(f"new {number}", template(number), **VOUCHED)
    put(tmp_path / "other", tmp_path / "g")
    assert (found(gallery, 1), found(gallery, 4)) == ([], [("new 4", "new 4")])
    with pytest.raises(RefusedPrintError, match="matches 'new 5'"):
        gallery.add("again", template(5, 2), **VOUCHED)
    Gallery(tmp_path / "g").remove("new 3")
    assert found(gallery, 3) == []
    (tmp_path / "g").unlink()
    for call in (lambda: found(gallery, 4), lambda: gallery.add("a", template(1), **VOUCHED)):
        with pytest.raises(SetupError, match="there is no gallery"):
            call()
    assert not (tmp_path / "g").exists()


def test_a_person_a_finger_or_a_print_is_found_and_removed(gallery):
    gallery.add("emp4/R1", template(1, 3), **VOUCHED)
    assert gallery.people() == {"bob": {"R1": [3]}, "emp4": {"L1": [2], "R1": [1, 4]}}
    assert [bool(fplive.match(gallery.template("emp4"), template(n, 2))) for n in (1, 2, 3)] == [
        *(True, True, False)
    ]
    with pytest.raises(SetupError, match="several people have a finger 'R1'"):
        gallery.remove("R1")
    with pytest.raises(SetupError, match="is not in"):
        gallery.remove(finger="emp4")
    with pytest.raises(RefusedPrintError, match="confused"):
        gallery.add("emp4", template(5), **VOUCHED)
    gallery.remove(prints=[4])
    gallery.remove("bob/R1")
    gallery.add("R1", template(3), person="bob", **VOUCHED)
    assert gallery.people() == {"bob": {"R1": [5]}, "emp4": {"L1": [2], "R1": [1]}}
    gallery.remove("emp4")
    assert gallery.fingers() == {"bob/R1": 1}


@pytest.mark.parametrize("slipped", [0, 1, 2])
def test_a_slipped_row_enrols_no_stranger(tmp_path, models, slipped):
    rows = [f"{saved(tmp_path, 1, capture)},anna,right_index" for capture in (1, 3)]
    rows.insert(slipped, f"{saved(tmp_path, 4)},anna,right_index")
    rows.append(f"{saved(tmp_path, 2)},bob,right_index")
    write_list(tmp_path / "p.csv", ["path,person,finger", *rows])
    said = liveness("gallery", "add", "g", "p.csv", "--skip-liveness", cwd=tmp_path).stderr
    assert f"line {slipped + 2}: " in said
    assert "3 of 4 prints" in said
    probes = write_list(tmp_path / "l.txt", [saved(tmp_path, n, 2) for n in (1, 2, 4)])
    liveness("identify", 1, "g", probes, "who.csv", "--models", models, cwd=tmp_path)
    assert [(r["person"], r["finger"], r["outcome"]) for r in rows_of(tmp_path / "who.csv")] == [
        ("anna", "right_index", "accepted"),
        ("bob", "right_index", "accepted"),
        ("", "", "unmatched"),
    ]


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        (["path,name", "a.png,anna"], ["--skip-liveness"], "no column named finger"),
        (["path,person,finger", "a.png,,R1"], ["--skip-liveness"], "has no person"),
        (["path,finger", "a.png,R1"], [], "--dataset N"),
        (["path,finger", "a.png,R1"], ["--skip-liveness", "--dataset", 1], "either"),
        (["path,finger", "a.png,R1"], ["--skip-liveness", "--stranger-rate", 5], "a share"),
    ],
)
def test_a_wrong_call_of_add_makes_no_gallery(tmp_path, lines, options, cause):
    write_list(tmp_path / "p.csv", lines)
    assert cause in refusal("gallery", "add", "g", "p.csv", *options, cwd=tmp_path)
    assert not (tmp_path / "g").exists()


@pytest.mark.parametrize(
    "name", ["1.23457E+11", "1,2E+11", "#N/A", "#NV", "#REF!", "#NAME?", "###"]
)
def test_a_mangled_name_is_refused(gallery, name):
    for names in ({"finger": name}, {"finger": "R1", "person": name}):
        with pytest.raises(RefusedPrintError, match="mangled"):
            gallery.add(image=template(5), **names, **VOUCHED)
    assert gallery.add("#12", template(5), person="1E5", **VOUCHED)


def test_an_image_of_two_fingers_is_refused(gallery):
    with pytest.raises(RefusedPrintError, match="2 fingers"):
        gallery.add("new", np.hstack([drawn(4), drawn(5)]), **VOUCHED)


def test_add_looks_for_duplicates_at_the_rate_that_it_is_given(gallery, monkeypatch):
    asked = []
    module = sys.modules["fplive.recognition.gallery_index"]
    monkeypatch.setattr(module, "threshold_for", lambda rate: asked.append(rate) or 100)
    gallery.add("new", template(5), stranger_rate=3e-6, **VOUCHED)
    assert asked == pytest.approx([1e-6])


def test_a_probe_of_two_people_names_neither_but_one_of_two_fingers_does(gallery, models):
    detector = Detector(1, models)
    gallery.add("R2", template(1, 3), person="emp4", allow_duplicate=True, **VOUCHED)
    assert detector.identify(gallery, drawn(1, 2)).person == "emp4"
    gallery.add("R2", template(1, 4), person="bob", allow_duplicate=True, **VOUCHED)
    answer = detector.identify(gallery, drawn(1, 2))
    assert (answer.outcome, answer.person, answer.name) == (Outcome.AMBIGUOUS, None, None)
    assert "two people" in answer.reason


def test_a_gallery_takes_only_its_own_sensors_bundles(tmp_path, gallery, models):
    other = with_card(models, tmp_path / "other", sensor="Another")
    adapted = with_card(models, tmp_path / "unit", sensor="Back door", parent_sensor="Drawn")
    assert Detector(1, other).identify(gallery, drawn(1, 2))  # it records no sensor yet
    gallery.add("new", drawn(5), dataset=1, models=models)
    assert Detector(1, adapted).identify(gallery, drawn(5, 2))
    with pytest.raises(SetupError, match="is for the sensor 'Drawn'"):
        gallery.add("newer", drawn(6), dataset=1, models=other)
    probes = write_list(tmp_path / "l.txt", [saved(tmp_path, 5, 2)])
    for call in (("identify", 1, "g", probes, "who.csv"), ("serve", 1, "g")):
        assert "is for the sensor 'Drawn'" in refusal(*call, cwd=tmp_path)  # the shipped model


def test_a_live_only_bundle_must_be_allowed(tmp_path, twenty_fingers, gallery):
    liveness("train", twenty_fingers, "--dataset", 1, "--live-only", cwd=tmp_path)
    probes = write_list(tmp_path / "l.txt", [saved(tmp_path, 1, 2)])
    write_list(tmp_path / "p.csv", ["path,finger", f"{saved(tmp_path, 5)},new"])
    identify = "identify", 1, "g", probes, "who.csv"
    for call in (identify, ("serve", 1, "g"), ("gallery", "add", "g", "p.csv", "--dataset", 1)):
        assert "--allow-live-only" in refusal(*call, "--models", "my-models", cwd=tmp_path)
    with pytest.raises(SetupError, match="no real fake"):
        Detector(1, tmp_path / "my-models").identify(gallery, drawn(1))
    liveness(*identify, "--models", "my-models", "--allow-live-only", cwd=tmp_path)


def test_an_adapted_pipeline_has_features_of_its_own(models):
    plain = Detector(1, models).model.pipeline
    keys = {
        recipe_key(plain),
        *(recipe_key(plain.corrected_by(CorrectUnit(z))) for z in (0.9, 1.1)),
    }
    assert len(keys) == 3


def test_a_backup_restores_and_replaces_only_an_earlier_one(tmp_path, gallery):
    with closing(sqlite3.connect(tmp_path / "g", isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM prints")
        liveness("gallery", "backup", "g", "copy", cwd=tmp_path)
    assert Gallery(tmp_path / "copy").people() == gallery.people()
    gallery.add("new", template(5), **VOUCHED)
    Gallery(tmp_path / "stranger")
    (tmp_path / "notes").write_text("mine")
    for source, target in (("copy", "g"), ("g", "g"), ("g", "stranger"), ("g", "notes")):
        assert "would be lost" in refusal("gallery", "backup", source, target, cwd=tmp_path)
    gallery.backup(tmp_path / "copy")
    gallery.remove("new")
    os.replace(tmp_path / "copy", tmp_path / "g")
    assert found(gallery, 5) == [("new", "new")]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g", "notes", "stranger"]


def test_export_writes_a_record_for_each_print_inside_its_folder(tmp_path, gallery):
    gallery.add("R1", template(5), person="../../x", **VOUCHED)
    liveness("gallery", "export", "g", "out", cwd=tmp_path)
    records = sorted((tmp_path / "out").iterdir())
    assert [each.stem for each in records] == ["1_emp4_R1", "2_emp4_L1", "3_bob_R1", "4_______x_R1"]
    assert [each.read_bytes()[27] for each in records] == [
        len(template(n).minutiae) for n in (1, 2, 3, 5)
    ]
    assert "not an empty folder" in refusal("gallery", "export", "g", "out", cwd=tmp_path)


def test_removal_erases_from_another_tools_write_ahead_log(tmp_path, gallery):
    with closing(sqlite3.connect(tmp_path / "g")) as tool:
        tool.execute("PRAGMA journal_mode = WAL")
        tool.execute("SELECT count(*) FROM prints").fetchall()
        gallery.add("somebody else", template(5), **VOUCHED)
        liveness("gallery", "remove", "g", "emp4", "somebody else", cwd=tmp_path)
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    pieces = (b"emp4", b"somebody", *(template(n).to_bytes()[900:930] for n in (1, 2, 5, 3)))
    assert [piece in content for piece in pieces] == [False] * 5 + [True]


@posix_only
def test_on_a_full_disk_removal_fails_whole(tmp_path, gallery):
    import resource

    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "g").stat().st_size,) * 2)

    assert "not changed" in refusal("gallery", "remove", "g", "bob", cwd=tmp_path, preexec_fn=full)
    assert found(gallery, 3) == [PEOPLE[3]]


def test_a_flipped_bit_gives_an_error_or_the_right_answer(tmp_path, gallery):
    content, rng = (tmp_path / "g").read_bytes(), np.random.default_rng(0)
    names = [at + 3 for at in range(len(content)) if content.startswith(b"emp4", at)]
    heads = [page + at for page in range(0, len(content), 4096) for at in (0, 4, 9, 4090, 4094)]
    for place in (*names, *heads, *rng.integers(0, len(content), 40)):
        changed = bytearray(content)
        changed[place] ^= 1
        (tmp_path / "bad").write_bytes(changed)
        with suppress(SetupError):
            assert found(Gallery(tmp_path / "bad"), 1) in ([PEOPLE[1]], [])
        with suppress(SetupError):
            assert Gallery(tmp_path / "bad").people().keys() <= {"emp4", "bob"}


@pytest.mark.parametrize("damage", ["template = 5", "person = 'emp5'", "finger = x'ff'"])
def test_a_damaged_print_is_named_and_can_be_removed(tmp_path, gallery, damage):
    with closing(sqlite3.connect(tmp_path / "g")) as tool, tool:
        tool.execute(f"UPDATE prints SET {damage} WHERE id = 1")
    for call in (lambda: found(gallery, 1), gallery.people, lambda: gallery.backup(tmp_path / "b")):
        with pytest.raises(SetupError, match=r"print 1 of .*g is damaged"):
            call()
    liveness("gallery", "remove", "g", "--print", 1, cwd=tmp_path)
    assert found(gallery, 2) == [PEOPLE[2]]


@pytest.mark.parametrize("writable", [True, False])
def test_format_1_keeps_every_print_and_feature(tmp_path, monkeypatch, writable):
    path = shutil.copy(ROOT / "tests" / "stored" / "gallery-1" / "fingers.gallery", tmp_path)
    queries = "SELECT id, template FROM prints", "SELECT print, recipe, row FROM features"
    with closing(sqlite3.connect(path)) as old:
        prints, features = (old.execute(query).fetchall() for query in queries)
    if not writable:  # by the address, since root may write to any file
        connect = sqlite3.connect
        monkeypatch.setattr(sqlite3, "connect", lambda a, *r, **o: connect(a[:-1] + "o", *r, **o))
    gallery = Gallery(path, create=False)
    assert gallery.fingers() == {"Zoë": 1, "one": 2}
    assert gallery.search(gallery.template("Zoë"))[0].person == "Zoë"
    with gallery._file.reading() as tables:
        assert [(each.number, each.template) for each in tables.prints()] == prints
        recipe = features[0][1]
        assert [(each.number, recipe, row) for each, row in tables.rows(recipe)] == features


def test_stored_templates_serve_in_lists(tmp_path, models):
    (tmp_path / "t.bin").write_bytes(template(1).to_bytes())
    (tmp_path / "cut.bin").write_bytes(template(1).to_bytes()[:-9])
    write_list(tmp_path / "t.txt", [saved(tmp_path, 1), "t.bin", "cut.bin"])
    write_list(tmp_path / "p.txt", [saved(tmp_path, 1, 2)] * 3)
    for call in (("match", "t.txt", "p.txt", "m.txt"), (1, "t.txt", "p.txt", "l.txt", "i.txt")):
        liveness(*call, *(["--models", models] if call[0] == 1 else []), cwd=tmp_path)
        image, stored, cut = map(float, (tmp_path / call[-1]).read_text().split())
        assert (image == stored >= 50, cut) == (True, -1000)


def test_a_gallery_of_format_2_opens_whole(tmp_path, models):
    path = shutil.copy(ROOT / "tests" / "stored" / "gallery-2" / "people.gallery", tmp_path)
    gallery = Gallery(path, create=False)
    assert gallery.people() == {"Zoë": {"L1": [2], "R1": [1]}, "card 7": {"card 7": [3]}}
    assert Detector(1, models).identify(gallery, drawn(2, 2)).name == "L1"
    with pytest.raises(SetupError, match="'Drawn'"):
        Detector(1).identify(gallery, drawn(2, 2))
