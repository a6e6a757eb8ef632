import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from helpers import SHARED, liveness, needs_shared, posix_only, refusal, write_list

from fplive import Detector, evaluate
from fplive.datasets.editions import find_sensors
from fplive.datasets.labelled import read_dataset
from fplive.errors import SetupError
from fplive.files.places import PathsFrom


def tree(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def facts(item):
    return item.live, item.material, item.subject, item.finger


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Alive/x/13_6_2.bmp", (True, None, "13", "13/6")),
        ("Spoof/PlayDoh/x/13_6_2.bmp", (False, "playdoh", "13", "13/6")),
        ("Alive/27/0s.bmp", (True, None, "27", None)),
        ("Spoof/Silicone/27/2s.tif", (False, "silicone", "27", None)),
        ("Live/122_1.png", (True, None, None, "122")),
        ("Live/1391682_20110310185618_R1_3_FG04_01_Li.bmp", (True, None, "1391682", "1391682/r1")),
        ("Live/139_20110310185618_Enroll_R1_3_FG04.bmp", (True, None, "139", "139/r1")),
        ("Live/139_Auth_L2_3.bmp", (True, None, "139", "139/l2")),
        ("Live/1234567_R2.bmp", (True, None, "1234567", "1234567/r2")),
        ("Spoof/Latex/123456a_R2_1.bmp", (False, "latex", "123456a", "123456a/r2")),
        ("Live/2658752_R5_2.png", (True, None, "2658752", "2658752/r5")),
        ("Live/031TLidxBmk.png", (True, None, "31", "31/lidx")),
        ("Spoof/Gelatine/0083.3TrrRthbItd.png", (False, "gelatin", "83", "83/rthb")),
        ("Spoof/Wood Glue/0272105_L1_1.BMP", (False, "woodglue", "272105", "272105/l1")),
        (
            "Training/Digital_Persona/Fake/Ecoflex 00-50/014_6_4.png",
            (False, "ecoflex0050", "14", "14/6"),
        ),
        ("017_21_0/Live/pres_A_01/FLAT_THUMB_LEFT.png", (True, None, "17", "17/thumb_left")),
        ("017_21_0/Fake/pres_A_01/FLAT_THUMB_LEFT.png", (False, None, "17", "17/thumb_left")),
        ("GreenBit/5_30_M/Fake/Latex/FLAT_INDEX_LEFT_1.png", (False, "latex", "5", "5/index_left")),
        ("Live/2024_05_01/7_1.png", (True, None, None, "7")),
        ("Live/2024_5_12/7_1.png", (True, None, None, "7")),
        ("REAL/fake-looking.png", (True, None, None, None)),
    ],
)
def test_every_layout(tmp_path, name, expected):
    [item] = read_dataset(
        tree(tmp_path / "liveness" / "fake-fingers" / "Live" / "set", [name])
    ).items
    assert facts(item) == expected


@pytest.mark.parametrize(
    "layout",
    [
        "{kind}/x/{person}_6_{n}.bmp",
        "{kind}/{n}s/{person}_6_1.bmp",
        "{kind}/{person}_6/{n}s.bmp",
        "{kind}/{person}_{n}.png",
        "{kind}/{person}_20110310185618_R1_{n}_FG04_01_Li.bmp",
        "{kind}/{person}_2011031018561{n}_Enroll_R1_{n}_FG04_01_Li.bmp",
        "{kind}/{person}a_R2_{n}.bmp",
        "{kind}/0{person}.{n}TrrLidxItd.png",
        "{kind}/0{person}_L1_{n}.bmp",
        "{kind}/0{person}_6_{n}.png",
        "0{person}_21_0/{kind}/pres_A_0{n}/FLAT_THUMB_LEFT.png",
        "{person}_30_M/{kind}/FLAT_INDEX_LEFT_{n}.png",
        "{person}_0_19/{kind}/LEFT_INDEX ({n}).png",
    ],
)
def test_every_layout_tells_its_people_apart(tmp_path, layout):
    rows = [
        (layout.format(kind=kind, person=person, n=n), kind[:4])
        for kind, count in (("LIVE", 4), ("FAKE/Latex", 1))
        for person in range(11, 15)
        for n in range(count)
    ]
    folder = tree(tmp_path / "Dermalog", [name for name, _ in rows])
    [sensor] = find_sensors(tmp_path, 2025).sensors
    assert len({item.group for item in read_dataset(sensor.folder).items}) == 4
    manifest = write_list(folder / "labels.csv", ["path,label", *map(",".join, rows)])
    for data in (folder, manifest):
        said = liveness("evaluate", data, "--write-pairs", tmp_path / "pairs").stderr
        assert all(count in said for count in ("24 genuine", "96 impostor", "16 attack"))


@pytest.mark.parametrize("stems", [("1_1", "1_2", "2_1"), ("1_1_1", "1_1_2", "1_2_1")])
def test_namesakes_in_several_folders_give_no_pairs_without_a_manifest(tmp_path, stems):
    rows = [
        (f"{kind}/{person}/{stem}.png", kind, person)
        for kind in ("Live", "Fake")
        for person in ("anna", "bob")
        for stem in stems
    ]
    folder = tree(tmp_path / "set", [name for name, *_ in rows])
    bare = write_list(folder / "bare.csv", ["path,label,note", *map(",".join, rows)])
    named = write_list(folder / "named.csv", ["path,label,subject", *map(",".join, rows)])
    listing = write_list(tmp_path / "list.txt", [rows[0][0]])
    scores = write_list(tmp_path / "scores.txt", [90])
    entry = "--list", listing, "--templates", listing, "--scores", scores, "--ims", scores
    write = "--write-pairs", tmp_path / "pairs"
    for data, options in ((folder, write), (bare, write), (folder, entry)):
        message = refusal("evaluate", data, *options)
        assert all(text in message for text in (rows[0][0], rows[3][0], "two people", "manifest"))
    said = liveness("evaluate", named, *write).stderr
    assert all(count in said for count in ("2 genuine", "13 impostor", "10 attack"))


def test_namesakes_in_several_folders_still_train(tmp_path, small_set):
    for path in small_set.glob("*/[1-5]_*.png"):
        (folder := tmp_path / "set" / path.parent.name / f"day{path.stem[-1]}").mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(path, folder)
    run = liveness("train", "set", "--dataset", 1, "--descriptor", "lbp", cwd=tmp_path)
    assert "two people or two sessions" in run.stderr


def test_a_manifest_takes_a_missing_finger_from_the_name(tmp_path):
    (tmp_path / "set.csv").write_text("path,label,subject\n12_1.png,live,anna\n")
    assert read_dataset(tmp_path / "set.csv").items[0].finger == "anna/12"


def test_clutter_is_passed_over(tmp_path):
    clutter = [
        "Live/Thumbs.db",
        "Live/._1_1.png",
        "Live/notes.txt",
        "__MACOSX/Live/1_1.png",
    ]
    dataset = read_dataset(tree(tmp_path, ["1_20_F/Live/a.png", "2_30_M/Fake/a.png", *clutter]))
    assert [item.subject for item in dataset.items] == ["1", "2"]


@pytest.mark.parametrize(
    ("live", "fake"),
    [
        ("Lives", "Fakes"),
        ("GENUINE", "Spoofs"),
        ("bona fide", "attack"),
        ("Bona_Fide", "Presentation Attacks"),
        ("live_images", "Fake-prints"),
        ("RealFingerprints", "spoofed.samples"),
    ],
)
def test_the_ordinary_spellings_of_the_classes(tmp_path, live, fake):
    rows = [(f"{live}/1_1.png", live), (f"{fake}/Latex/1_1.png", fake)]
    folder = tree(tmp_path / "GreenBit", [name for name, _ in rows])
    manifest = write_list(folder / "labels.csv", ["path,label", *map(",".join, rows)])
    for data in (folder, manifest):
        assert {i.name: i.live for i in read_dataset(data).items} == {
            rows[0][0]: True,
            rows[1][0]: False,
        }
    [sensor] = find_sensors(tmp_path, 2025).sensors
    assert (sensor.folder, sensor.live, sensor.fakes) == (folder, 1, 1)


@pytest.mark.parametrize(
    "name", ["liveness", "not_live", "LiveScan", "live_and_fake", "Unreal", "images", "Latex"]
)
def test_a_folder_of_no_known_class_is_refused_until_it_is_skipped(tmp_path, name):
    tree(tmp_path, [f"{n}_20_F/{kind}/x/a.png" for n in (1, 2) for kind in ("Live", name)])
    with pytest.raises(SetupError, match=f"2 images .*1_20_F.{name}, .*manifest.*--skip"):
        read_dataset(tmp_path)
    dataset = read_dataset(tmp_path, skip=[name])
    assert [item.live for item in dataset.items] == [True, True]
    assert "skipped 2 images" in dataset.notes[0]


def test_what_each_skip_leaves_out(tmp_path, monkeypatch):
    names = ["Fake/Glue/1.png", "Fake/Latex/1.png", "Live/1.png"]
    folder = tree(tmp_path / "set", [*names, "logo.png", "old/1.png"])
    monkeypatch.chdir(tmp_path)

    def kept(*skip):
        return [item.name for item in read_dataset(folder, skip=skip).items]

    assert kept("set", "./set/old/") == kept("logo.png", str(folder / "old")) == names
    assert kept("set", "old", "Fake\\Glue") == names[1:]
    for partly, rest in (("set", "old"), ("old", r"set \(loose images\)")):
        with pytest.raises(SetupError, match=f"1 image outside .*{rest}"):
            kept(partly, "ld")


@pytest.mark.parametrize(
    "call",
    [
        "train odd --dataset 1 --descriptor lbp",
        "train odd --dataset 1 --live-only",
        "train odd --map odd=1",
        "adapt 1 odd",
        "study odd",
        "compare odd --descriptor lbp",
        "compare plain --test odd --descriptor lbp",
        "compare odd --map odd=1 --descriptor lbp",
        "evaluate 1 odd",
        "evaluate odd --map odd=1",
        "evaluate 1 plain --foreign odd",
        "evaluate odd --write-pairs pairs",
    ],
)
def test_no_command_goes_on_without_images_of_unknown_class(tmp_path, call):
    tree(tmp_path, ["plain/Live/1_1.png", "odd/Live/1_1.png", "odd/Gummy/1_1.png"])
    message = refusal(*call.split(), cwd=tmp_path)
    assert all(text in message for text in (str(Path("odd/Gummy")), "manifest", "--skip"))


def test_the_api_refuses_and_skips_as_the_commands_do(tmp_path, models, test_set):
    folder = tree(shutil.copytree(test_set, tmp_path / "set"), ["Gummy/1_1.png"])
    detector = Detector(1, models)
    for data, others in ((folder, {}), (test_set, {"foreign": folder})):
        with pytest.raises(SetupError, match="Gummy"):
            evaluate(detector, data, **others)
    for skip in ("Gummy", [folder / "Gummy"]):
        assert len(list(evaluate(detector, folder, skip=skip).scored.pairs)) == 16
    run = liveness("evaluate", 1, folder, "--models", models, "--skip", "Gummy")
    assert "skipped 1 image:" in run.stderr


@pytest.mark.parametrize(
    "names",
    [
        ["Training/Live/1.png", "Testing/Live/1.png"],
        ["Training/A/Live/1.png", "Training/B/Fake/1.png"],
        ["Live/train/1.png", "Live/test/1.png"],
        ["Live/Biometrika/1.png", "Fake/Italdata/1.png"],
    ],
)
def test_a_mixed_folder_is_refused(tmp_path, names):
    with pytest.raises(SetupError, match="mixes sensors or sets"):
        read_dataset(tree(tmp_path, names))


@needs_shared
def test_the_real_names_of_livdet_2013(tmp_path):
    tree(tmp_path, (SHARED / "data" / "livdet2013-names.txt").read_text().splitlines())
    with pytest.raises(
        SetupError, match=r"BiometrikaTrain.*CrossMatchTrain.*ItaldataTrain.*SwipeTrain"
    ):
        read_dataset(tmp_path / "Training")
    sets = {folder.name: read_dataset(folder).items for folder in tmp_path.glob("*/*")}
    items = [item for each in sets.values() for item in each]
    assert len(items) == 16_853
    assert all(item.subject and item.finger for item in items)
    assert set(Counter(item.material for item in items)) == {
        *(None, "ecoflex", "gelatin", "latex", "modasil", "woodglue", "bodydouble", "playdoh")
    }
    assert len({item.subject for item in sets["BiometrikaTrain"] if not item.live}) == 5
    for sensor, shared in (("CrossMatch", 20), ("Swipe", 19), ("Biometrika", 0)):
        train, test = ({item.subject for item in sets[sensor + part]} for part in ("Train", "Test"))
        assert len(train & test) == shared


CLEAN = "path,label,material,subject\nLive/é.png,live,,7\nFake/b.png,fake,Latex,8\n"
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons and a BOM": CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "a title and empty rows": f"My prints, 2026,,\n,,,\n{CLEAN},,,\n\n".encode(),
    "other spellings": CLEAN.replace("7", "7E+00").replace("8", "\uff18\xa0").encode(),
    "bonafide": CLEAN.replace("live", "bonafide").replace("fake", "Attack").encode(),
    "bona-fide": CLEAN.replace("live", "Bona-Fide").encode(),
    "accents apart": CLEAN.replace("é", "e\u0301").encode(),
    "a note of two lines": CLEAN.replace("subject", "subject,note")
    .replace("7", '7,"dry, cold\nsee b.png"')
    .encode(),
    "a sep line": f"sep=|\n{CLEAN.replace(',', '|')}".encode(),
    "typed": (
        'Subject, LABEL, Path, Note, Material\n007, Live, "Live\\é.png"\n'
        "8.0, SPOOF , Fake/b.png, x, latex"
    ).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_manifest_as_excel_saves_it(tmp_path, way):
    tree(tmp_path, ["Live/é.png", "Fake/b.png"])
    (tmp_path / "set.csv").write_bytes(SAVED[way])
    items = read_dataset(tmp_path / "set.csv").items
    assert [facts(item) for item in items] == [(True, None, "7", None), (False, "latex", "8", None)]
    assert [item.path for item in items] == [
        str(tmp_path / "Live/é.png"),
        str(tmp_path / "Fake/b.png"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a.png,live\n", "needs a header row"),
        ("path,label\n", "lists no images"),
        ("path,label\na.png,1\n", "line 2 .* write live or fake"),
        ("path,label\na.png,\n", "line 2 .* has no label"),
        ("path,label\na,b.png,live\n", "line 2 .* too many cells"),
        ("path,label,label\na.png,live,fake\n", "two columns named label"),
        ('path,label,material\na.png,fake,"glue\nb.png,live,\n', "line 2 .* close its quote"),
        ('path,label,note\na.png,fake,"glue\nb.png,live,\n', "line 2 .* close its quote"),
        ('path,label,note\na.png,fake,"a\nb.png,live,\nc.png,live,5"\n', "line 2 .* its quote"),
        ('path,label,note\na,fake,"a\nb,live,"b"\nc,live,\n', "line 2 .* close its quote"),
        ('path,label,material,subject\na.png,fake,"glue,7', "line 2 .* close its quote"),
        ("a.png live\nb.png fake\n", "lines of `path label`"),
    ],
)
def test_an_ambiguous_manifest_names_its_fault(tmp_path, content, cause):
    (tmp_path / "set.csv").write_text(content)
    with pytest.raises(SetupError, match=cause):
        read_dataset(tmp_path / "set.csv")


@pytest.mark.parametrize(
    "word",
    [
        "NA",
        "N/A",
        "n.a.",
        "#N/A",
        "#REF!",
        "NaN",
        "None",
        "NULL",
        "-",
        "--",
        "?",
        "unknown",
        "<NA>",
    ],
)
def test_a_placeholder_names_nobody(tmp_path, word):
    rows = f"a.png,fake,{word},{word},{word}\n12_1.png,live,,{word},{word}\nb.png,live,,Nan Li,0\n"
    (tmp_path / "set.csv").write_text(f"path,label,material,subject,finger\n{rows}")
    dataset = read_dataset(tmp_path / "set.csv")
    assert [facts(item) for item in dataset.items] == [
        (False, None, None, None),
        (True, None, None, "12"),
        (True, None, "nan li", "nan li/0"),
    ]
    assert f"subject {word}" in dataset.describe()[-1]


def test_files_of_other_types_are_counted(tmp_path):
    others = ["Live/2.raw", "Fake/Latex/2.RAW", "Fake/3.heic", "Live/Thumbs.db", "README.txt"]
    [note] = read_dataset(tree(tmp_path, ["Live/1.png", *others])).notes
    assert note.startswith("skipped 3 files whose type fplive does not read (2 .raw, 1 .heic)")
    (tmp_path / "Live/1.png").unlink()
    with pytest.raises(SetupError, match=r"no images .*2 \.raw"):
        read_dataset(tmp_path)


def test_a_zipped_dataset_is_named(tmp_path):
    packed = shutil.make_archive(tmp_path / "zips" / "Live", "zip", tree(tmp_path / "a", ["1.png"]))
    with pytest.raises(SetupError, match="packed archive; unpack it"):
        read_dataset(Path(packed))
    with pytest.raises(SetupError, match=r"1 \.zip\); unpack"):
        read_dataset(tmp_path / "zips")


@posix_only
def test_links_that_loop_are_named_and_add_no_image(tmp_path):
    tree(tmp_path, ["set/Live/1.png", "other/Fake/1.png"])
    for name, target in (("self", "self"), ("up", ".."), ("out", "../..")):
        (tmp_path / "set/Live" / name).symlink_to(target)
    dataset = read_dataset(tmp_path / "set")
    assert [item.name for item in dataset.items] == ["Live/1.png"]
    assert "form a loop or repeat a folder (Live/self, Live/out, Live/up)" in dataset.notes[0]


def test_a_manifest_that_fits_two_folders_needs_one_picked(tmp_path, monkeypatch):
    for part in ("train", "test"):
        tree(tmp_path / part, ["a.png"])
        (tmp_path / part / "set.csv").write_text("path,label\na.png,live\n")
    monkeypatch.chdir(tmp_path / "train")
    with pytest.raises(SetupError, match=r"train, and another .*test; .* --paths-from"):
        read_dataset(Path("../test/set.csv"))
    [item] = read_dataset(Path("../test/set.csv"), None, PathsFrom(Path("../test"))).items
    assert Path(item.path) == Path("../test/a.png")


def test_picking_for_one_manifest_does_not_misdirect_the_other(tmp_path, small_test_set):
    names = sorted(path.relative_to(small_test_set) for path in small_test_set.rglob("*.png"))
    rows = "".join(f"{name},{name.parent}\n" for name in names)
    for part in ("train", "test"):
        (shutil.copytree(small_test_set, tmp_path / part) / "set.csv").write_text(
            f"path,label\n{rows}"
        )
    (tmp_path / "test" / names[0]).write_text("no image")
    call = "compare", "set.csv", "--test", "../test/set.csv", "--descriptor", "lbp"
    assert "--paths-from" in refusal(*call, cwd=tmp_path / "train")
    run = liveness(*call, "--paths-from", "../test", "--json", "out.json", cwd=tmp_path / "train")
    [trial] = json.loads((tmp_path / "train" / "out.json").read_text())
    assert trial["test"]["frej"] > 0
    assert "left out" not in run.stderr
    assert " --paths-from . " in run.stdout.splitlines()[-1]


def test_one_of_a_thing_is_described_in_the_singular(tmp_path):
    (tmp_path / "set.csv").write_text("path,label,subject,finger\na.png,live,ann,thumb\n")
    first, live, _ = read_dataset(tmp_path / "set.csv").describe()
    assert first.endswith(": 1 image")
    assert live == "  1 live, 1 subject, 1 finger"
