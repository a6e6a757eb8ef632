"""Programs and functions, measured from outside. The entries are small scripts."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import COMMAND, liveness, posix_only, refusal, rows_of, write_list
from PIL import Image

import fplive
from fplive.training.synthetic import synthetic_print

START = """\
import os, subprocess, sys, time
from pathlib import Path
home, arguments = Path(__file__).parent, sys.argv[2:]
probes = Path(arguments[len(arguments) // 2 - 1]).read_text().splitlines()
def answer(scores, at=-1):
    Path(arguments[at]).write_text("".join(f"{score}\\n" for score in scores))
"""
# The fakes' glass is striped, and this entry looks at nothing else.
READS_THE_GLASS = """
from PIL import Image
def degree(path):
    image = Image.open(path)
    if image.size != (280, 300):
        sys.exit("=1+1 <script>$x_ & \\x1b[2J")
    return 10 if image.getpixel((3, 4)) - image.getpixel((3, 3)) > 10 else 90
answer(list(map(degree, probes)))
"""
HANGS = """
code = "import time; time.sleep(200)"
children = [subprocess.Popen([sys.executable, "-c", code], start_new_session=s) for s in (0, 1)]
(home / "part").write_text(" ".join(map(str, [os.getpid(), *(c.pid for c in children)])))
(home / "part").rename(home / "pids")
time.sleep(200)
"""


@pytest.fixture(scope="module")
def dirty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dirty")
    for label in ("Live", "Fake"):
        (folder / label).mkdir()
        for finger, capture in np.ndindex(3, 2):
            glass = np.full((300, 280), 200, np.uint8)
            glass[:8:3, :8] -= 20 * (label == "Fake")
            glass[50:274, 60:252] = synthetic_print(finger, capture, label == "Live")
            Image.fromarray(glass).save(folder / label / f"{finger + 1}_{capture + 1}.bmp")
    return folder


def call(folder, data, code):
    """With a relative path that has a space, and a folder of its own for temporary files."""
    (folder / "my entry.py").write_text(START + code)
    (folder / "temporary").mkdir()
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    words = "evaluate", 7, data, "--command", join([sys.executable, "my entry.py"])
    return words, {"cwd": folder, "env": os.environ | {"TMPDIR": str(folder / "temporary")}}


def measured(folder, data, code, *options):
    words, place = call(folder, data, code)
    run = liveness(*words, "--json", "found.json", *options, **place)
    assert not list((folder / "temporary").glob("fplive-*"))
    return json.loads((folder / "found.json").read_text()), run.stdout


def survivors(folder):
    def runs(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in map(int, (folder / "pids").read_text().split()) if runs(pid)]


@pytest.fixture(scope="module")
def glass_reader(tmp_path_factory, dirty):
    folder = tmp_path_factory.mktemp("reader")
    return folder, *measured(folder, dirty, READS_THE_GLASS, "--report", "page.html")


def test_an_entry_that_reads_the_glass_is_found_out(glass_reader):
    folder, found, said = glass_reader
    assert found["strict_ace"] == 0
    assert found["ms_per_image"] > 0
    effects = found["audit"]["effects"]
    glass = effects["clean glass"]
    assert (glass["decisions_changed"], glass["fakes_accepted"]) == (50, 100)
    assert glass["live_not_accepted"] == effects["dimmer by 20%"]["decisions_changed"] == 0
    assert effects["small contact"]["fakes_accepted"] == 100
    assert found["audit"]["intruders"].keys() == {"non-fingerprints", "half fakes"}
    assert "reads the dirt" in said
    [problem] = found["problems"]  # other sizes crash it, and spoil nothing else
    assert problem.startswith("On quarter turn, cropped, cut to 160 px, cut to 128 px, the entry")
    assert "quarter turn" not in effects
    page = (folder / "page.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "\x1b" not in page + said


def test_a_ranking_shows_the_findings_beside_the_errors(tmp_path, dirty, glass_reader):
    images = sorted(shutil.copytree(dirty, tmp_path / "sets" / "Dirty").glob("*/*"))
    write_list(tmp_path / "sets" / "Dirty" / "list.txt", images)
    records = {"Dirty.json": (glass_reader[0] / "found.json").read_text(), "dirty_audit.json": "[]"}
    for team, (name, record) in zip("AB", records.items(), strict=True):
        (folder := tmp_path / "entries" / team).mkdir(parents=True)
        write_list(folder / "Dirty.txt", [10] * 6 + [90] * 6)
        (folder / name).write_text(record)
    options = "--json", "r.json", "--report", "r.html", "--tables", "."
    said = liveness("rank", "sets", "entries", *options, cwd=tmp_path).stdout
    assert "over 5% of the decisions of A," in said
    first, second = rows_of(tmp_path / "ranking.csv")
    assert first["audit"].startswith("reads the glass, ")
    assert (second["rank"], second["audit"]) == ("1", "not audited")
    assert second["problem"].startswith("Dirty audit: dirty_audit.json is not the JSON")
    [audit] = rows_of(tmp_path / "audits.csv")
    assert float(audit["changed by clean glass"]) == 50
    assert "'=1+1 <script>" in audit["problem"]
    assert r"\textless{}script\textgreater{}\$x\_ \&" in (tmp_path / "audits.tex").read_text()
    assert "<script>" not in (tmp_path / "r.html").read_text()
    entry = json.loads((tmp_path / "r.json").read_text())["entries"][0]
    assert (entry["flaws"][0], entry["audits"]["Dirty"]["glass"]) == ("reads the glass", 50)


def test_an_entry_sees_nothing_of_the_class_and_its_memory_counts(tmp_path, dirty):
    code = """
from PIL import Image
marks = [Image.open(path).getpixel((3, 3)) for path in probes]
seen = [sys.argv[1], os.getcwd(), os.stat(".").st_mode & 0o777, probes, marks]
(home / "seen").write_text(__import__("json").dumps(seen))
subprocess.run([sys.executable, "-c", "import time; held = b'x' * (150 << 20); time.sleep(.5)"])
sys.stdout.write("chatter" * 1000000)
answer([90 if mark == 200 else -1000 for mark in marks])
"""
    rows = [f"{path},{path.parent.name}" for path in sorted(dirty.glob("*/*")) for _ in range(3)]
    (tmp_path / "set.csv").write_text("\n".join(["path,label", *rows, "lost.bmp,live"]))
    found, _ = measured(tmp_path, "set.csv", code, "--details", "each.csv")
    number, folder, mode, probes, marks = json.loads((tmp_path / "seen").read_text())
    assert (number, Path(folder).parent.name) == ("7", "temporary")
    assert mode == 0o700 or os.name == "nt"
    assert all(Path(path).stem.isdigit() and path.endswith(".bmp") for path in probes)
    assert marks not in (sorted(marks), sorted(marks, reverse=True))
    degrees = [(row["label"], row["degree"]) for row in rows_of(tmp_path / "each.csv")]
    assert set(degrees[:-1]) == {("live", "90"), ("fake", "-1000")}
    assert degrees[-1] == ("live", "-1000")
    assert 150 < found["peak_mib"] < 400
    assert found["problems"] == []


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("1 / 0", "crashed (exit status 1) and wrote no output file; it last printed 'ZeroDiv"),
        ("answer([90] * 11)", "wrote 11 scores for 12 lines"),
        ("answer([90] * 13)", "wrote 13 scores for 12 lines"),
        ("answer(['nan'] * 12)", "garbled output (line 1 of liveness.txt is 'nan')"),
        ("Path(arguments[1]).write_bytes(bytes(range(256)))", "garbled output"),
        (
            "file = open(arguments[1], 'w')\nwhile 1: file.write('9' * 9999); time.sleep(.001)",
            "large",
        ),
    ],
)
def test_a_faulty_run_is_a_finding(tmp_path, dirty, code, problem):
    found, said = measured(tmp_path, dirty, code, "--audit")
    assert problem in found["problems"][0]
    assert problem in said
    assert (found["strict_ace"], found["audit"], found["ms_per_image"]) == (100, None, None)


def test_a_hang_is_a_finding_and_leaves_no_process(tmp_path, dirty):
    options = "--time-limit", 3, "--integrated", "--report", "page.html"
    found, _ = measured(tmp_path, dirty, HANGS, *options)
    assert found["problems"] == [
        "On the prints, the entry was stopped at the time limit of 3 s and wrote no output file."
    ]
    assert "time limit of 3 s" in (tmp_path / "page.html").read_text()
    assert survivors(tmp_path) == []


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interruption_leaves_no_process_and_no_copy(tmp_path, dirty, name):
    words, place = call(tmp_path, dirty, HANGS)
    with subprocess.Popen(
        [*COMMAND, *map(str, words)],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **place,
    ) as run:
        while run.poll() is None and not (tmp_path / "pids").exists():
            time.sleep(0.05)
        run.send_signal(signal.Signals[name])
    assert run.returncode == 130
    assert survivors(tmp_path) == []
    assert not list((tmp_path / "temporary").glob("fplive-*"))


def test_the_five_argument_form_gets_the_composites(tmp_path, dirty):
    code = """
_, _, _, _ = arguments
assert not set(probes) & set(Path(arguments[0]).read_text().splitlines())
answer([10] * len(probes), -2)
answer([90] * len(probes))
"""
    found, said = measured(tmp_path, dirty, code, "--integrated", "--audit", "--tables", "tables")
    assert (found["problems"], found["ferrlive"], found["integrated"]["fmr"]) == ([], 100, 100)
    band = found["audit"]["composites"]["a band of a fake across a stranger"]
    assert band == {"pairs": 6, "accepted": 100, "should_pass": False}
    assert "residue alone passes in 100.0% of the audit's own 3 pairs" in said
    assert "attacks on live templates (IAPAR 100.00%)" in said
    assert "one template there, which is a fake if the finger has no live print" in said
    rows = rows_of(tmp_path / "tables" / "audit-composites.csv")
    assert [row["should pass"] for row in rows] == ["yes"] * 2 + ["no"] * 5


def test_a_wrong_call_is_refused(tmp_path, dirty):
    (tmp_path / "an entry.exe").write_text("MZ")
    for words, said in (
        (
            (1, dirty, "--command", "no-such-entry --fast"),
            "'no-such-entry', which is not a program",
        ),
        ((1, dirty, "--command", ""), "not a program"),
        ((1, dirty, "--command", '"open'), "check its quotes"),
        ((1, dirty, "--command", "an entry.exe"), "such as wine"),
        ((dirty, "--command", "x"), "needs the dataset number"),
        ((1, dirty, "--command", "x", "--models", "m"), "inside --command"),
        ((1, dirty, "--time-limit", 5), "add --command"),
    ):
        assert said in refusal("evaluate", *words, cwd=tmp_path)


def test_a_function_is_treated_as_a_bundle_is(models, test_set):
    detector = fplive.Detector(1, models)
    inside, outside = (fplive.evaluate(each, test_set) for each in (detector, detector.score))
    np.testing.assert_array_equal(inside.scored.scores, outside.scored.scores)


def test_a_function_is_audited_and_its_failures_are_findings(dirty):
    def entry(probe, template=None):
        if template is not None:
            return 90 if template[3, 3] == 200 else 0  # templates are live
        if probe.shape == (128, 128):
            raise MemoryError("too small")
        if probe.shape == (160, 160):
            return True
        return 10 if int(probe[4, 3]) - int(probe[3, 3]) > 10 else 90

    found = fplive.evaluate(entry, dirty, audit=True, integrated=True)
    assert found.figures["strict_ace"].value == 0
    assert found.integrated.figures["iapmr"].value == 100
    assert found.audit.effects["clean glass"].fakes_accepted == 100
    assert found.audit.composites["residue alone"].accepted == 100
    assert "it returned True" in found.problems[0]
    assert "128 px, the entry failed in 12 of 12 calls: 'MemoryError: too" in found.problems[1]
    assert "from 0 to 1" in fplive.evaluate(lambda image: 0.9, dirty).notes[0]
