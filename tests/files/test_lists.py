import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from helpers import degrees, liveness, posix_only, refusal, rows_of, score, write_list

from fplive.errors import SetupError
from fplive.files.lists import ImageList

NAMES = ["données élève/prüfung 1.png", "plain.png"]
LINES = "\n".join(NAMES) + "\n"


@pytest.fixture
def folder(tmp_path, live, fake):
    for name, source in zip([*NAMES, "指紋.png"], [live, fake, live], strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, tmp_path / name)
    return tmp_path


@pytest.fixture(scope="module")
def clean(tmp_path_factory, models, live, fake):
    rows = score(tmp_path_factory.mktemp("clean"), [live, fake], "--models", models)
    assert all(row["score"] for row in rows)
    return [row["score"] for row in rows]


SAVED = {
    "utf-8 with a BOM": LINES.encode("utf-8-sig"),
    "PowerShell": LINES.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": ("\ufeff" + LINES).encode("utf-16-be"),
    "Windows code page": LINES.encode("cp1252"),
    "no final newline": LINES.strip().encode(),
    "blank lines and spaces": f"\n  {NAMES[0]}\t\n \r\n\n{NAMES[1]} \n\n".encode(),
    "copy as path": "".join(f'"{name}"\r\n' for name in NAMES).encode(),
    "backslashes": ".\\".join(["", *LINES.replace("/", "\\").splitlines(True)]).encode(),
    "copied from Properties": "".join(f"\u202a{name}\n" for name in NAMES).encode(),
    "CJK": "指紋.png\nplain.png\n".encode(),
    "CJK in UTF-16": "指紋.png\nplain.png\n".encode("utf-16"),
    "a late accent": b"\n" * 300_000 + LINES.encode("cp1252"),
    "accents apart, as on macOS": unicodedata.normalize("NFD", LINES).encode(),
    "two files joined": b"".join(f"{name}\n".encode("utf-8-sig") for name in NAMES),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_list_as_people_save_it_scores_as_the_clean_one(folder, models, clean, way):
    (folder / "saved.txt").write_bytes(SAVED[way])
    assert [
        row["score"] for row in score(folder, folder / "saved.txt", "--models", models)
    ] == clean


def test_accents_are_found_under_a_bare_locale(folder, models, monkeypatch, clean):
    for name, value in (("LC_ALL", "C"), ("PYTHONUTF8", "0"), ("PYTHONCOERCECLOCALE", "0")):
        monkeypatch.setenv(name, value)
    rows = score(folder, NAMES, "--models", models, fresh=True)
    assert [row["score"] for row in rows] == clean


# In cp850, the second is as likely to be Hungarian in cp852.
@pytest.mark.parametrize(("text", "encoding"), [("ą.png", "cp1257"), (LINES, "cp850")])
def test_a_guessed_code_page_is_named_and_can_be_set(folder, models, live, text, encoding):
    shutil.copy(live, folder / "ą.png")
    (folder / "list.txt").write_bytes(text.encode(encoding))
    arguments = 1, "list.txt", "out.txt", "--models", models
    assert "list.txt was read as" in liveness(*arguments, cwd=folder).stderr
    liveness(*arguments, "--encoding", encoding, cwd=folder)
    assert degrees(folder / "out.txt")[0] >= 50
    assert "read as utf-8" in refusal(*arguments, "--encoding", "utf-8", cwd=folder)


@pytest.mark.parametrize(
    ("name", "encodings"),
    [
        ("Fingerabdrücke/Fälschung/größe", "cp1252 cp850 cp437"),
        ("données/vérité/gélatine", "cp1252 cp850"),
        ("zdjęcia/fałszywe/środkowy", "cp1250 cp852"),
        ("αποτυπώματα/ζωντανά", "cp1253 cp737"),
        ("görüntüler/canl\u0131/başparmak", "cp857"),
        ("טביעות אצבע/אמיתי", "cp1255 cp862"),
        ("بصمات/حقيقي", "cp1256 cp720"),
        ("pirštų atspaudai/kairė/nykštys", "cp1257 cp775"),
        ("vân tay/ngón tro\u0309/thâ\u0323t", "cp1258"),
        ("ลายนิ้วมือ/จริง", "cp874"),
    ],
)
def test_a_short_list_in_a_windows_code_page_is_scored(tmp_path, live, name, encodings):
    (tmp_path / name).mkdir(parents=True)
    shutil.copy(live, tmp_path / name / "1.png")
    for encoding in encodings.split():
        (tmp_path / "saved.txt").write_bytes(f"{name}/1.png\r\n".encode(encoding))
        [row] = score(tmp_path, tmp_path / "saved.txt")
        assert row["path"] == f"{name}/1.png"
        assert not row["reason"].startswith("missing")


CALLS = [
    "1 {} out.txt",
    "1 {} out.txt out.npy",
    "1 {} list.txt out.txt out.ims",
    "1 list.txt {} out.txt out.ims",
    "match {} list.txt out.txt",
    "match list.txt {} out.txt",
    "extract {} out.npz --descriptor lbp",
]


@pytest.mark.parametrize("call", CALLS)
def test_a_folder_or_standard_input_is_a_list_and_none_may_be_empty(
    tmp_path, models, live, fake, call
):
    def arguments(listing):
        options = ["--models", models] if call[0].isdecimal() else []
        return *call.format(listing).split(), *options

    def outputs():
        return {path.name: path.read_bytes() for path in tmp_path.glob("out.*")}

    def results(listing, **options):
        for path in tmp_path.glob("out.*"):
            path.unlink()
        liveness(*arguments(listing), cwd=tmp_path, **options)
        if not call.startswith("extract"):
            return outputs()
        with np.load(tmp_path / "out.npz") as arrays:
            return {name: array.tolist() for name, array in arrays.items()}

    (tmp_path / "scans" / "a").mkdir(parents=True)
    names = [Path("scans/a/é.png"), Path("scans/b.png")]
    for name, source in zip(names, [live, fake], strict=True):
        shutil.copy(source, tmp_path / name)
    text = write_list(tmp_path / "list.txt", names).read_text("utf-8")
    assert results("list.txt") == results("scans") == results("-", input=text)

    before = outputs()
    (tmp_path / "bare").mkdir()
    write_list(tmp_path / "blank.txt", ["", " "])
    for listing in ("blank.txt", "bare", "-"):
        assert "no images" in refusal(*arguments(listing), cwd=tmp_path, input="")
    assert outputs() == before


def test_a_folder_tells_which_line_is_which_image(folder, models):
    (folder / "print.xyz").touch()
    arguments = 1, ".", "out.txt", "--details", "out.csv", "--models", models
    said = liveness(*arguments, cwd=folder).stderr
    assert "--details" in said
    assert "(1 .xyz)" in said
    assert [(row["line"], Path(row["path"])) for row in rows_of(folder / "out.csv")] == [
        (str(line), Path(name)) for line, name in enumerate([*NAMES, "指紋.png"], 1)
    ]


def test_a_table_of_fingers_cannot_be_a_folder_or_empty(folder):
    with pytest.raises(SetupError, match="names no fingers"):
        ImageList(folder, fingers=True)
    with pytest.raises(SetupError, match="lists no images"):
        ImageList(write_list(folder / "list.csv", ["path,finger", ","]), fingers=True)


def test_only_one_list_can_be_standard_input(folder):
    assert "only one list" in refusal("match", "-", "-", "out.txt", cwd=folder, input=LINES)


@pytest.mark.parametrize("call", ["1 a.txt out", "match a.txt b.txt out", "1 a.txt b.txt out ims"])
def test_a_repeated_failure_is_named_once_and_counted_each_time(folder, models, call):
    (folder / "bad.png").touch()
    write_list(folder / "a.txt", ["bad.png"] * 234 + ["plain.png"])
    write_list(folder / "b.txt", ["plain.png"] * 234 + ["bad.png"])
    options = ["--models", models] if call[0].isdecimal() else []
    said = liveness(*call.split(), *options, cwd=folder).stderr
    assert said.count("bad.png") == 1
    assert f"{235 if 'b.txt' in call else 234} failed" in said


def test_a_long_list_with_too_few_letters_to_tell_names_its_code_page(folder, models):
    (folder / "list.txt").write_bytes("指紋.png\n".encode("gbk") * 200)
    said = liveness(1, "list.txt", "out.txt", "--models", models, cwd=folder).stderr.splitlines()
    assert "list.txt was read as" in said[-1]
    assert {entry.written for entry in ImageList(folder / "list.txt", "gbk")} == {"指紋.png"}


def test_relative_paths_all_start_from_one_folder(tmp_path, models, live, fake):
    own = tmp_path / "own"
    own.mkdir()
    for name in ("a.png", "b.png"):
        shutil.copy(live, own / name)
    listing = write_list(own / "list.txt", ["a.png", "b.png"])
    assert all(int(row["degree"]) >= 50 for row in score(tmp_path, listing, "--models", models))
    shutil.copy(fake, tmp_path / "a.png")
    said = refusal(1, listing, "out.txt", "--models", models, cwd=tmp_path)
    assert f"directory, {tmp_path.resolve()}, and" in said
    assert f"folder, {own.resolve()}; pick one of the two with --paths-from" in said
    rows = score(tmp_path, listing, "--models", models, "--paths-from", "own")
    assert all(int(row["degree"]) >= 50 for row in rows)
    first, second = score(tmp_path, listing, "--models", models, "--paths-from", ".")
    assert 0 <= int(first["degree"]) < 50
    assert second["reason"].startswith("missing file")


@pytest.mark.parametrize(("chosen", "same"), [("../val", False), (".", True), ("../third", None)])
def test_the_choice_of_a_folder_leaves_a_clear_list_alone(tmp_path, live, chosen, same):
    other = live.with_name("22_1.png")
    for name, image in (("train", live), ("val", other), ("third", __file__)):
        (tmp_path / name).mkdir()
        shutil.copy(image, tmp_path / name / "1.png")
        write_list(tmp_path / name / "list.txt", ["1.png"])
    arguments = "match", "list.txt", "../val/list.txt", "out.txt", "--paths-from", chosen
    liveness(*arguments, cwd=tmp_path / "train")
    found = float((tmp_path / "train" / "out.txt").read_text())
    assert (None if found == -1000 else found >= 50) == same


@posix_only
def test_one_file_seen_from_both_folders_is_not_ambiguous(folder, monkeypatch):
    monkeypatch.chdir(folder)
    Path("own").mkdir()
    Path("own/plain.png").symlink_to("../plain.png")
    [entry] = ImageList(write_list(Path("own/list.txt"), ["plain.png"]))
    assert entry.path == "plain.png"


@pytest.mark.parametrize("listed", ["NFC", "NFD"])
@pytest.mark.parametrize("stored", [("NFD", "NFD"), ("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_is_found_in_either_unicode_form(tmp_path, listed, stored):
    file = tmp_path.joinpath(*map(unicodedata.normalize, stored, ["élève", "지문 ü.png"]))
    file.parent.mkdir()
    file.touch()
    name = unicodedata.normalize(listed, "élève/지문 ü.png")
    names = [name, tmp_path / name]
    entries = ImageList(write_list(tmp_path / "list.txt", names))
    assert [file.samefile(entry.path) for entry in entries] == [True, True]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("指纹/活体_{}.png", "gbk"),
        ("D:/数据集/测试/真/{}_1.png", "gbk"),
        ("指紋/生体_{}.png", "cp932"),
        ("отпечатки/палец {}.png", "cp1251"),
        ("BM/{}.png", "ascii"),  # the first bytes of other formats
        ("GIF89a/é{}.png", "utf-8"),
    ],
)
def test_a_list_of_200_lines_is_decoded(tmp_path, name, encoding):
    names = [name.format(number) for number in range(200)]
    (tmp_path / "list.txt").write_bytes("\r\n".join(names).encode(encoding))
    assert [entry.written for entry in ImageList(tmp_path / "list.txt")] == names


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("gone.png live", "live"),
        ("my scans/gone.PNG\t1", "1"),
        ('"a b.png","Bona fide"', "Bona fide"),
        ("gone.png,fake,latex", "fake"),
        ("gone.png fake latex", "fake"),
        ("plain.png;anna-R1", "anna-R1"),
    ],
)
def test_a_label_after_a_path_is_named(folder, line, extra):
    with pytest.raises(SetupError, match=f"line 2 .* has '{extra}' after its path"):
        ImageList(write_list(folder / "list.txt", ["plain.png", line])).refuse_labels()


def test_a_name_that_only_looks_labelled_is_a_path(folder):
    (folder / "plain.png 2").touch()
    names = ["plain.png 2", "plain.png 2.png", "plain.png live/a.png", "v1.0 live"]
    assert [row["path"] for row in score(folder, names)] == names
    write_list(folder / "list.txt", ["plain.png live"])
    assert "'live' after its path" in refusal(1, "list.txt", "out.txt", cwd=folder)


@posix_only
def test_a_loop_of_links_is_named_wherever_it_stands(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    write_list(tmp_path / "list.txt", ["loop/out.txt"])
    for arguments in (
        (1, "loop", "out.txt"),
        (1, "list.txt", "loop"),
        ("models", "--models", "loop/models"),
    ):
        assert "loop of symbolic links" in refusal(*arguments, cwd=tmp_path)
    assert "symbolic links" in liveness(1, "list.txt", "out.txt", cwd=tmp_path).stderr


def test_an_overlong_line_is_refused(tmp_path):
    write_list(tmp_path / "list.txt", ["a" * 4096, "a" * 4097])
    assert "line 2 of list.txt is longer than 4096" in refusal(
        1, "list.txt", "out.txt", cwd=tmp_path
    )
