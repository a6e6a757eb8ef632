"""`liveness serve`, over its real pipes."""

import base64
import json
import shutil
import subprocess
import tracemalloc

import pytest
from helpers import COMMAND, ROOT, refusal

from fplive import Detector, make_template
from fplive.cli import serve as serving
from fplive.images.loading import load_grey
from fplive.limits import MAX_REQUEST_BYTES


def answers_to(lines, folder, models):
    given = b"".join(
        (line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\r\n" for line in lines
    )
    call = [*COMMAND, "serve", "1", "g", "--create", "--models", models]
    run = subprocess.run(call, input=given, capture_output=True, cwd=folder, check=True)
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_each_op_answers_as_python_does(tmp_path, models, live, fake):
    again, name = str(live.with_name("21_2.png")), 'anna "R1"\n\u2028é'
    encoded = "data:image/png;base64," + base64.encodebytes(live.read_bytes()).decode()
    requests = [
        {"op": "score", "base64": encoded, "id": "first"},
        {"op": "add", "finger": name, "path": str(fake)},
        {"op": "add", "finger": name, "path": str(live)},
        {"op": "verify", "finger": name, "path": again},
        {"op": "verify", "template_base64": encoded, "path": str(fake)},
        {"op": "identify", "path": again},
        {"op": "list"},
        {"op": "remove", "finger": name},
        {"op": "identify", "path": again},
        {"op": "score", "path": "gone\0.png"},
    ]
    answers = answers_to(requests, tmp_path, models)
    assert all(each["ok"] for each in answers)
    accepted = [True, False, True, True, False, True, None, None, False, False]
    assert [each.get("accepted") for each in answers] == accepted
    detector = Detector(1, models)
    assert (answers[0]["id"], answers[0]["degree"]) == ("first", detector.score(live).degree)
    assert answers[3]["degree"] == detector.verify(live, again).degree
    assert (answers[5]["finger"], answers[8]["finger"]) == (name, None)
    assert answers[6]["fingers"] == [
        {"person": name, "finger": name, "prints": 1, "print_numbers": [1]}
    ]
    assert (answers[9]["degree"], answers[9]["quality"]) == (-1000, None)


def test_a_bad_line_gets_an_error_and_the_next_is_served(tmp_path, models, live):
    image = {"path": str(live)}
    faults = [
        (b"", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"x" * (MAX_REQUEST_BYTES + 5), "over 96 MiB"),
        (b'{"op": "list", "id": 1e999}', "an id must be"),
        ([], "a JSON object"),
        ({"op": ["list"]}, "give an `op`"),
        ({"op": "score"}, "either `path` or `base64`"),
        ({"op": "score", "path": 0}, "must be text"),
        ({"op": "score", "base64": "é!"}, "not base64"),
        ({"op": "score", "base64": "AAAA", "width": 2, "height": 2}, "3 bytes are not 2 x 2"),
        ({"op": "score", "base64": "AAAA", "width": -1, "height": -3}, "bytes are not"),
        ({"op": "score", "base64": "AAAA", "width": 3}, "raw pixels need"),
        ({"op": "score", "base64": "AAAA", "width": True, "height": 3}, "a whole number"),
        ({"op": "score", "base64": [[]] * 20_000}, "a long list"),
        ({"op": "remove"}, "give a `person`"),
        ({"op": "remove", "print": 10**30}, "has no print"),
        ({"op": "identify", "stranger": 0.1, **image}, "takes no 'stranger'"),
        ({"op": "verify", "finger": "nobody", **image}, "is not in g"),
        ({"op": "verify", "template_path": "t", "false_match_rate": 2.0, **image}, "a share"),
        ({"op": "add", "finger": "\ud800", **image}, "characters of text"),
        ({"op": "add", "finger": "a", "allow_duplicate": "no", **image}, "true or false"),
    ]
    *errors, last = answers_to([*(line for line, _ in faults), {"op": "list"}], tmp_path, models)
    for answer, (_, cause) in zip(errors, faults, strict=True):
        assert not answer["ok"]
        assert cause in answer["error"]
    assert last == {"ok": True, "fingers": []}


def test_raw_pixels_any_base64_and_stored_templates_give_the_files_answer(tmp_path, models, live):
    again, pixels = live.with_name("21_2.png"), load_grey(live.with_name("21_2.png"))
    stored = make_template(live).to_bytes()
    (tmp_path / "stored").write_bytes(stored)
    raw = dict(zip(("height", "width"), pixels.shape, strict=True))
    probes = [
        {"path": str(again)},
        {"base64": base64.urlsafe_b64encode(again.read_bytes()).decode().rstrip("=")},
        {"base64": base64.b64encode(pixels.tobytes()).decode(), **raw},
    ]
    templates = [
        {"template_path": str(live)},
        {"template_path": "stored"},
        {"template_base64": base64.urlsafe_b64encode(stored).decode().rstrip("=")},
    ]
    requests = [{"op": "verify", **a, **b} for a in templates for b in probes]
    as_probe = {"op": "verify", "template_path": "stored", "path": "stored"}
    first, *others, last = answers_to([*requests, as_probe], tmp_path, models)
    assert first["accepted"]
    assert others == [first] * 8
    assert (last["outcome"], last["degree"]) == ("unusable", -1000)


def test_answers_say_in_a_fixed_word_what_happened_and_to_whom(tmp_path, models, live, fake):
    def image(name):
        return {"path": str(live.with_name(f"{name}.png"))}

    anna, bob = ({"person": name, "finger": "R1"} for name in ("anna", "bob"))
    steps = [
        ({"op": "add", **anna, "path": str(fake)}, "fake"),
        ({"op": "add", **anna, **image("21_1")}, "accepted"),
        ({"op": "add", **anna, **image("22_1")}, "mismatch"),
        ({"op": "add", **bob, **image("21_2")}, "duplicate"),
        ({"op": "add", **bob, **image("gone")}, "unusable"),
        ({"op": "identify", **image("21_2")}, "accepted"),
        ({"op": "identify", **image("22_2")}, "unmatched"),
        ({"op": "identify", "path": str(fake)}, "fake"),
        ({"op": "verify", "person": "anna", **image("21_2")}, "accepted"),
        ({"op": "verify", "person": "anna", **image("22_2")}, "unmatched"),
        ({"op": "add", **bob, **image("21_2"), "allow_duplicate": True}, "accepted"),
        ({"op": "identify", **image("21_1")}, "ambiguous"),
        ({"op": "remove", "print": 1}, None),
        ({"op": "identify", **image("21_1")}, "accepted"),
    ]
    answers = answers_to([request for request, _ in steps], tmp_path, models)
    assert [each.get("outcome") for each in answers] == [outcome for _, outcome in steps]
    assert answers[3]["duplicate_of"] == anna
    named = {n: each["person"] for n, each in enumerate(answers) if each.get("person")}
    assert named == {5: "anna", 8: "anna", 13: "bob"}


def test_a_mistyped_gallery_is_not_created(tmp_path, models):
    assert "add --create" in refusal("serve", 1, "staf.gallery", "--models", models, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_spaced_base64_takes_a_few_times_its_length(tmp_path):
    request = {"base64": "QU JD " * 1_000_000}
    tracemalloc.start()
    try:
        assert serving._image(request) == b"ABC" * 1_000_000
        assert tracemalloc.get_traced_memory()[1] < 4 * len(request["base64"])
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_node_client_enrols_and_identifies(tmp_path, models, live):
    client = "node", ROOT / "examples" / "kiosk" / "client.mjs", live, live.with_name("21_2.png")
    call = [*client, "--", *COMMAND, "serve", "1", "g", "--create", "--models", models]
    run = subprocess.run(call, capture_output=True, encoding="utf-8", cwd=tmp_path, timeout=120)
    assert (run.returncode, run.stdout) == (0, "Welcome, Zoë\n")
