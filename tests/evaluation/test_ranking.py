import base64
import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import liveness, posix_only, refusal, rows_of, write_list

from fplive.datasets.competition import find_datasets, find_entries
from fplive.errors import SetupError
from fplive.evaluation.ranking import rank
from fplive.files import output_types
from fplive.metrics.paired import Mistakes, PairedBootstrap

SUBJECTS = range(1, 21)
# For each subject: its live print against itself and against the next one's, then two fakes.
LINES = [
    (f"Live/{s}_1_1.png", probe)
    for s in SUBJECTS
    for probe in (
        f"Live/{s}_1_2.png",
        f"Live/{s % 20 + 1}_1_3.png",
        f"Fake/Latex/{s}_1_1.png",
        f"Fake/Glue/{s}_1_1.png",
    )
]
PERFECT, PERFECT_IMS = [90, 90, 10, 10] * 20, [90, 10, 10, 10] * 20


def add_dataset(folder, name, *, templates=False):
    (folder := folder / "sets" / name).mkdir(parents=True)
    paths = sorted({path for line in LINES for path in line[0 if templates else 1 :]})
    rows = [f"{p},{p[:4]},{p.split('/')[1] if 'Fake' in p else ''}" for p in paths]
    write_list(folder / "labels.csv", ["path,label,material", *rows])
    elsewhere = [[f"G:\\{name}\\" + path.replace("/", "\\") for path in line] for line in LINES]
    write_list(folder / "list.txt", [probe for _, probe in elsewhere])
    if templates:
        write_list(folder / "templates.txt", [template for template, _ in elsewhere])


def add_entry(folder, name, **files):
    (folder := folder / "entries" / name).mkdir(parents=True)
    for stem, scores in files.items():
        write_list(folder / f"{stem}.txt", scores)


def ranked(folder):
    return rank(folder / "sets", folder / "entries").standings


@posix_only
def test_a_competition_in_one_command(tmp_path):
    add_dataset(tmp_path, "GreenBit", templates=True)
    add_dataset(tmp_path, "Dermalog")
    hostile, glue = "=1+1 <script>$\\x$ & _\x1b", [90, 90, 10, 60] * 20
    add_entry(tmp_path, "best", GreenBit=PERFECT, Dermalog=PERFECT, GreenBit_ims=PERFECT_IMS)
    add_entry(tmp_path, "close", GreenBit=[9, *PERFECT[1:]], Dermalog=PERFECT, GreenBit_ims=glue)
    add_entry(tmp_path, hostile, GreenBit=glue, Dermalog=PERFECT, GreenBit_ims=["x"])
    add_entry(tmp_path, "refuser", GreenBit=[90, -1000, -1000, 10] * 20, Dermalog=PERFECT)
    add_entry(tmp_path, "short", GreenBit=PERFECT[1:], Dermalog=PERFECT)
    options = "--json", "r.json", "--csv", "r.csv", "--report", "r.html", "--tables", "tables"
    run = liveness("rank", "sets", "entries", *options, "--title", "Cup", cwd=tmp_path)

    entries = json.loads((tmp_path / "r.json").read_text())["entries"]
    assert [(e["rank"], e["name"], e["strict_ace"]) for e in entries] == [
        (1, "best", 0),
        (2, "close", 0.625),
        (3, hostile, 12.5),
        (4, "refuser", 25),
        (None, "short", None),
    ]
    _, close, glued, refuser, short = entries
    assert [e["lead"] and e["lead"]["real"] for e in entries] == [False, True, True, None, None]
    assert (refuser["ace"], refuser["frej"]) == (0, 25)
    assert glued["worst_material"] == {"name": "glue", "not_detected": 50}
    assert close["integrated"] == {
        "fnmr": 0,
        "fmr": 100,
        "iapmr": 50,
        "worst_iapar": 100,
        "riapar": 100,
        "strict_accuracy": 50,
    }
    assert glued["problems"] == ["GreenBit IMS: line 1 of GreenBit_ims.txt is 'x'"]
    assert (
        short["problems"][0] == "GreenBit: GreenBit.txt has 79 scores, and list.txt lists 80 images"
    )
    assert "Its lead of 0.62 points over close may be due to chance." in run.stdout
    assert "\x1b" not in run.stdout

    shown = hostile.replace("\x1b", "\\x1b")
    row = rows_of(tmp_path / "r.csv")[2]
    assert (row["entry"], row["strict ACE on GreenBit"], row["data"]) == (
        f"'{shown}",
        "25.0",
        "Cup",
    )
    latex = (tmp_path / "tables" / "datasets.tex").read_text()
    assert r"=1+1 \textless{}script\textgreater{}\$\textbackslash{}x\$ \& \_" in latex
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<script|https?:|entries/", page)
    [picture] = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    drawn = set(ElementTree.fromstring(base64.b64decode(picture)).itertext())
    assert {"1: best", f"3: {shown}", "unranked: short", "GreenBit", "Dermalog"} <= drawn
    written = {
        "r.json": output_types.RANKING,
        "r.csv": output_types.CSV_TABLE,
        "r.html": output_types.RANKING_PAGE,
    }
    assert all(kind.recognises(tmp_path / name) for name, kind in written.items())
    arguments = "rank", "sets", "entries", "--csv", "sets/Dermalog/labels.csv"
    assert "is also an input" in refusal(*arguments, cwd=tmp_path)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({}, "A: there is no file"),
        ({"A.txt": b""}, "has 0 scores"),
        ({"A.txt": b"50\n" * 81}, "has 81 scores"),
        ({"A.txt": b"50\nNaN\n"}, "line 2 of A.txt is 'NaN'"),
        ({"A.txt": b"0.9\n" * 80}, "from 0 to 1"),
        ({"A.txt": bytes(range(256))}, "A.txt is not a text file"),
        ({"A.txt": b"50\n" * 80, "a_scores.txt": b"50\n" * 80}, "A.txt and a_scores.txt fit"),
    ],
)
def test_a_faulty_file_costs_only_its_own_entry_its_rank(tmp_path, files, problem):
    add_dataset(tmp_path, "A")
    for name in ("tied", "twin"):
        add_entry(tmp_path, name, A=PERFECT)
    add_entry(tmp_path, "last", A=[50] * 80)
    add_entry(tmp_path, "faulty")
    for name, content in files.items():
        (tmp_path / "entries" / "faulty" / name).write_bytes(content)
    standings = ranked(tmp_path)
    assert [standing.rank for standing in standings] == [1, 1, 3, None]
    assert problem in standings[-1].problems[0]


def test_files_are_found_as_organisers_name_them(tmp_path):
    add_dataset(tmp_path, "Green Bit", templates=True)
    add_dataset(tmp_path, "Swipe")
    sets = tmp_path / "sets"
    (sets / "Swipe" / "list.txt").rename(sets / "probes_Swipe.TXT")
    (sets / "Swipe" / "labels.csv").rename(sets / "swipe.csv")
    write_list(sets / "README.txt", ["The test sets."])
    add_entry(tmp_path, "team", liveness_green_bit=PERFECT, Swpie=PERFECT)
    for name, scores in (("SWIPE/output.txt", PERFECT), ("GreenBit/IMS.txt", PERFECT_IMS)):
        (path := tmp_path / "entries" / "team" / name).parent.mkdir()
        path.write_text("".join(f"{score},0\r\n" for score in scores), "utf-16")
    [standing] = ranked(tmp_path)
    assert (standing.rank, len(standing.liveness), standing.problems) == (1, 2, [])
    assert "README.txt" in find_datasets(sets)[1][0]
    assert "team/Swpie.txt" in find_entries(tmp_path / "entries", ["Green Bit", "Swipe"])[1][0]
    shutil.copy(sets / "probes_Swipe.TXT", sets / "Sagem.txt")
    with pytest.raises(SetupError, match=r"Sagem\.txt has no labels"):
        find_datasets(sets)


def ranking_of(folder):
    liveness("rank", "sets", "entries", "--json", "r.json", cwd=folder)
    return json.loads((folder / "r.json").read_text())


def test_repeats_of_an_image_narrow_no_interval(tmp_path):
    add_dataset(tmp_path, "A")
    listing, found = tmp_path / "sets" / "A" / "list.txt", []
    for times in (1, 10):
        listing.write_text(listing.read_text() * times)
        shutil.rmtree(tmp_path / "entries", ignore_errors=True)
        for name in ("one", "two"):
            add_entry(tmp_path, name, A=PERFECT * times)
        first = ranking_of(tmp_path)["entries"][0]
        found.append((first["interval"], first["lead"]["interval"]))
    assert found[0] == found[1]
    low, high = found[0][1]
    assert low < 0 < high


def test_a_lead_that_only_repeats_give_is_not_real(tmp_path):
    add_dataset(tmp_path, "A")
    fakes = [f"Fake/Glue/{s}_1_1.png" for s in SUBJECTS]
    write_list(tmp_path / "sets/A/list.txt", ["Live/1_1_2.png", *fakes[:10] * 30, *fakes[10:]])
    add_entry(tmp_path, "lucky", A=[90, *[10] * 300, *[90] * 10])
    add_entry(tmp_path, "unlucky", A=[90, *[90] * 300, *[10] * 10])
    lead = ranking_of(tmp_path)["entries"][0]["lead"]
    assert (lead["real"], lead["chance"]) == (False, 100)
    assert lead["interval"][0] < 0 < lead["points"]


def test_attacks_on_another_finger_get_a_caution(tmp_path):
    add_dataset(tmp_path, "A", templates=True)
    write_list(tmp_path / "sets/A/templates.txt", ["Live/1_1_1.png"] * 80)
    add_entry(tmp_path, "team", A=PERFECT, A_ims=PERFECT_IMS)
    assert "A: 38 attacks are not named after" in " ".join(ranking_of(tmp_path)["cautions"])


def test_the_organisers_own_words_name_the_files(tmp_path):
    add_dataset(tmp_path, "A", templates=True)
    for old, new in (("list", "probeimagesfile"), ("templates", "templateimagesfile")):
        (tmp_path / f"sets/A/{old}.txt").rename(tmp_path / f"sets/A/{new}.txt")
    add_entry(tmp_path, "team", A_livenessoutputfile=PERFECT, A_IMSoutputfile=PERFECT_IMS)
    found = ranking_of(tmp_path)
    assert (found["entries"][0]["integrated"]["strict_accuracy"], found["cautions"]) == (100, [])


def test_unknown_files_and_scores_without_templates_are_named(tmp_path):
    add_dataset(tmp_path, "A", templates=True)
    (tmp_path / "sets/A/templates.txt").rename(tmp_path / "sets/A/gallery.lst")
    add_entry(tmp_path, "team", A=PERFECT, A_ims=PERFECT_IMS)
    cautions = ranking_of(tmp_path)["cautions"]
    assert cautions[0] == (
        "This was passed over, because only files named as a list or as labels are read: "
        "A/gallery.lst"
    )
    assert cautions[-1].endswith("no templates.txt for integrated scores: team/A_ims.txt")


def test_a_dot_beyond_the_det_axes_sits_on_their_edge(tmp_path):
    add_dataset(tmp_path, "A")
    add_entry(tmp_path, "strict", A=[20, 20, 10, 10] * 20)
    files = "--list", "sets/A/list.txt", "--scores", "entries/strict/A.txt"
    for call, name, dots in (
        (("rank", "sets", "entries"), "det", 1),
        (("evaluate", "sets/A/labels.csv", *files), "curves", 3),  # DET, its legend and ROC
    ):
        liveness(*call, "--plots", name, "--plot-format", "svg", cwd=tmp_path)
        page = ElementTree.parse(tmp_path / name / f"{name}.svg")
        [frame, *_] = page.findall(".//{*}clipPath/{*}rect")
        top, height = float(frame.get("y")), float(frame.get("height"))
        marks = [each for each in page.findall(".//{*}use") if "#ffffff" in each.get("style")]
        assert len(marks) == dots
        assert all(top - 0.01 < float(mark.get("y")) < top + height + 0.01 for mark in marks)


def difference(first, second, subjects):
    return PairedBootstrap([Mistakes(np.array([first, second]), list(subjects))]).difference(0, 1)


def test_pairing_shows_a_small_lead_that_separate_intervals_hide():
    first, second = np.arange(200) < 60, np.arange(200) < 70
    errors = PairedBootstrap([Mistakes(np.array([first, second]), range(200))])
    assert errors.mean(0).high > errors.mean(1).value
    assert (errors.difference(0, 1).gap.value, errors.difference(0, 1).significant) == (5, True)


@pytest.mark.parametrize("subjects", [1, 4, 20])
def test_a_lead_that_few_subjects_give_is_not_real(subjects):
    owners = np.arange(400) % subjects
    assert not difference(owners < 0, owners < 4, owners).significant
    assert difference(owners < 0, owners < 4, range(400)).significant


def test_equally_good_entries_seldom_seem_to_differ():
    rng, owners = np.random.default_rng(0), np.arange(300) % 15
    found = [
        difference(*(rng.random((2, 300)) < rng.beta(1, 6, (2, 15))[:, owners]), owners).significant
        for _ in range(40)
    ]
    assert sum(found) <= 4


def test_a_folder_of_unknown_class_stops_the_ranking_until_it_is_skipped(tmp_path):
    add_dataset(tmp_path, "A")
    add_entry(tmp_path, "best", A=PERFECT)
    (tmp_path / "sets/A/labels.csv").unlink()
    for name in ("Gummy/1_1_1.png", *(probe for _, probe in LINES)):
        (tmp_path / "sets/A" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "sets/A" / name).touch()
    assert "Gummy" in refusal("rank", "sets", "entries", cwd=tmp_path)
    assert "best" in liveness("rank", "sets", "entries", "--skip", "Gummy", cwd=tmp_path).stdout


def test_each_panel_can_be_had_singly_with_its_title_and_the_key(tmp_path):
    for name in ("GreenBit", "Dermalog"):
        add_dataset(tmp_path, name)
    add_entry(tmp_path, "TeamA", GreenBit=PERFECT, Dermalog=PERFECT)
    call = "rank", "sets", "entries", "--plots", "p", "--plot-format", "svg", "--single-plots"
    liveness(*call, cwd=tmp_path)
    single = (tmp_path / "p" / "det-2-greenbit.svg").read_text()
    assert [word in single for word in ("GreenBit", "TeamA", "Dermalog")] == [True, True, False]
    liveness(*call, cwd=tmp_path)
    (tmp_path / "p" / "det-2-greenbit.svg").write_text("mine")
    assert "would be lost" in liveness(*call, cwd=tmp_path, status=2).stderr


def test_the_verdict_names_each_winners_worst_material(tmp_path):
    add_dataset(tmp_path, "A", templates=True)
    glue, latex = [90, 90, 10, 60] * 20, [90, 90, -1000, 10] * 20
    add_entry(tmp_path, "one", A=glue, A_ims=[10, *glue[1:]])
    add_entry(tmp_path, "two", A=latex)
    said = liveness("rank", "sets", "entries", "--tables", ".", cwd=tmp_path).stdout
    missed = "over all datasets, it fails to detect 20 of 20 fakes (100.00%)."
    assert f"The worst material for one is glue: {missed}" in said
    assert f"The worst material for two is latex: {missed}" in said
    iapars = {row["material"]: row["IAPAR"] for row in rows_of(tmp_path / "iapar.csv")}
    assert iapars == {"glue": "100.0", "latex": "0.0"}
    row = rows_of(tmp_path / "ranking.csv")[0]
    assert (row["IAPAR"], row["highest IAPAR"], row["RIAPAR"]) == ("50.0", "100.0", "105.0")


def test_an_entrys_report_gives_the_iapar_of_each_material(tmp_path):
    add_dataset(tmp_path, "A", templates=True)
    add_entry(
        tmp_path, "one", A=PERFECT, ims=[10, 10, 60, 60] + [90, 10, 10, 60] * 3 + PERFECT_IMS[16:]
    )
    lists = "--list", "sets/A/list.txt", "--templates", "sets/A/templates.txt"
    files = "--scores", "entries/one/A.txt", "--ims", "entries/one/ims.txt", "--tables", "."
    said = liveness("evaluate", "sets/A/labels.csv", *lists, *files, cwd=tmp_path).stdout
    assert "the worst material is glue: it accepts 4 of 20 attacks (IAPAR 20.00%)." in said
    rows = rows_of(tmp_path / "figures.csv")
    assert {row["figure"]: float(row["value"]) for row in rows if "IAPAR" in row["figure"]} == {
        "IAPAR (IAPMR, attacks accepted)": 12.5,
        "IAPAR, the highest of a material": 20,
        "RIAPAR (highest IAPAR plus FNMR)": 25,
        "IAPAR, glue": 20,
        "IAPAR, latex": 5,
    }
