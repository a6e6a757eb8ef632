"""`liveness serve`, over its real pipes."""

import base64
import json
import shutil
import subprocess

import pytest
from helpers import COMMAND, ROOT

from fplive import Detector
from fplive.limits import MAX_REQUEST_BYTES


def answers_to(lines, folder, models):
    given = b"".join(
        (line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\r\n" for line in lines
    )
    call = [*COMMAND, "serve", "1", "g", "--models", models]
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
    assert answers[6]["fingers"] == [{"finger": name, "prints": 1}]
    assert (answers[9]["degree"], answers[9]["quality"]) == (-1000, None)


def test_a_bad_line_gets_an_error_and_the_next_is_served(tmp_path, models, live):
    image = {"path": str(live)}
    faults = [
        (b"", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"x" * (MAX_REQUEST_BYTES + 5), "over 96 MiB"),
        (b'{"op": "list", "id": 1e999}', "an id is"),
        ([], "a JSON object"),
        ({"op": ["list"]}, "give an `op`"),
        ({"op": "score"}, "either `path` or `base64`"),
        ({"op": "score", "path": 0}, "must be text"),
        ({"op": "score", "base64": "é!"}, "not base64"),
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


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_node_client_enrols_and_identifies(tmp_path, models, live):
    client = "node", ROOT / "examples" / "kiosk" / "client.mjs", live, live.with_name("21_2.png")
    call = [*client, "--", *COMMAND, "serve", "1", "g", "--models", models]
    run = subprocess.run(call, capture_output=True, encoding="utf-8", cwd=tmp_path, timeout=120)
    assert (run.returncode, run.stdout) == (0, "Welcome, Zoë, right index\n")
