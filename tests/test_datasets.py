from collections import Counter

import pytest
from helpers import SHARED, needs_shared

from fplive.errors import SetupError
from fplive.inputs.datasets import read_dataset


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
        ("REAL/fake-looking.png", (True, None, None, None)),
    ],
)
def test_every_layout(tmp_path, name, expected):
    [item] = read_dataset(
        tree(tmp_path / "liveness" / "fake-fingers" / "Live" / "set", [name])
    ).items
    assert facts(item) == expected


def test_a_manifest_takes_a_missing_finger_from_the_name(tmp_path):
    (tmp_path / "set.csv").write_text("path,label,subject\n12_1.png,live,anna\n")
    assert read_dataset(tmp_path / "set.csv").items[0].finger == "anna/12"


def test_clutter_is_passed_over(tmp_path):
    clutter = [
        "Live/Thumbs.db",
        "Live/._1_1.png",
        "Live/notes.txt",
        "__MACOSX/Live/1_1.png",
        "logo.png",
    ]
    dataset = read_dataset(tree(tmp_path, ["1_20_F/Live/a.png", "2_30_M/Fake/a.png", *clutter]))
    assert [item.subject for item in dataset.items] == ["1", "2"]
    assert "1 images outside" in dataset.describe()[-1]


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
        ('path,label,material\na.png,fake,"glue\nb.png,live,\n', "close its quote"),
    ],
)
def test_an_ambiguous_manifest_names_its_fault(tmp_path, content, cause):
    (tmp_path / "set.csv").write_text(content)
    with pytest.raises(SetupError, match=cause):
        read_dataset(tmp_path / "set.csv")
