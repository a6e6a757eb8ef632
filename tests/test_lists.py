import shutil

import pytest
from helpers import degrees, liveness, refusal, score, write_list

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
    "dir /b": LINES.replace("\n", "\r\n").encode("cp850"),
    "no final newline": LINES.strip().encode(),
    "blank lines and spaces": f"\n  {NAMES[0]}\t\n \r\n\n{NAMES[1]} \n\n".encode(),
    "copy as path": "".join(f'"{name}"\r\n' for name in NAMES).encode(),
    "backslashes": ".\\".join(["", *LINES.replace("/", "\\").splitlines(True)]).encode(),
    "copied from Properties": "".join(f"\u202a{name}\n" for name in NAMES).encode(),
    "CJK": "指紋.png\nplain.png\n".encode(),
    "CJK in UTF-16": "指紋.png\nplain.png\n".encode("utf-16"),
    "a late accent": b"\n" * 300_000 + LINES.encode("cp1252"),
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
    assert [row["score"] for row in score(folder, NAMES, "--models", models)] == clean


def test_a_guessed_code_page_is_named_and_can_be_set(folder, models, live):
    shutil.copy(live, folder / "ąčę.png")
    (folder / "list.txt").write_bytes("ąčę.png\n".encode("cp1257"))
    arguments = 1, "list.txt", "out.txt", "--models", models
    assert "list.txt was read as" in liveness(*arguments, cwd=folder).stderr
    liveness(*arguments, "--encoding", "cp1257", cwd=folder)
    assert degrees(folder / "out.txt")[0] >= 50
    assert "read as utf-8" in refusal(*arguments, "--encoding", "utf-8", cwd=folder)


def test_relative_paths_all_start_from_one_folder(tmp_path, models, live, fake):
    own = tmp_path / "own"
    own.mkdir()
    for name in ("a.png", "b.png"):
        shutil.copy(live, own / name)
    listing = write_list(own / "list.txt", ["a.png", "b.png"])
    assert all(int(row["degree"]) >= 50 for row in score(tmp_path, listing, "--models", models))
    shutil.copy(fake, tmp_path / "a.png")
    first, second = score(tmp_path, listing, "--models", models)
    assert 0 <= int(first["degree"]) < 50
    assert second["reason"].startswith("missing file")


def test_an_overlong_line_is_refused(tmp_path):
    write_list(tmp_path / "list.txt", ["a" * 4096, "a" * 4097])
    assert "line 2 of list.txt is longer than 4096" in refusal(
        1, "list.txt", "out.txt", cwd=tmp_path
    )
