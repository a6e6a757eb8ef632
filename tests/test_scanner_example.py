"""examples/kiosk/scanner.py, from libfprint's virtual scanner to the real `serve`."""

import os
import signal
import socket
import struct
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from helpers import COMMAND, ROOT

from fplive.ridges.quality import Advice
from fplive.training.synthetic import synthetic_print

SYSTEM_PYTHON = Path("/usr/bin/python3")
EXAMPLE = SYSTEM_PYTHON, ROOT / "examples" / "kiosk" / "scanner.py"
PROMPT = "Touch the scanner\n"
SHORT_SWIPE = struct.pack("ii", -1, 1)  # makes the virtual scanner ask for another try


@pytest.fixture(scope="module", autouse=True)
def libfprint():
    check = SYSTEM_PYTHON, "-c", "import gi; gi.require_version('FPrint', '2.0')"
    if not SYSTEM_PYTHON.exists() or subprocess.run(check, capture_output=True).returncode:
        stop = pytest.fail if "REQUIRE_LIBFPRINT" in os.environ else pytest.skip
        stop("needs Debian's gir1.2-fprint-2.0 and python3-gi")


@contextmanager
def kiosk(*arguments):
    """The running example, and a function that gives it a touch and returns what it then says."""
    with tempfile.TemporaryDirectory() as folder:  # tmp_path can be too long for a socket
        address = os.path.join(folder, "scanner")
        # The list of drivers keeps the test away from any scanner that is plugged in.
        virtual = {"FP_VIRTUAL_IMAGE": address, "FP_DRIVERS_WHITELIST": "virtual_image"}
        virtual["FP_DRIVERS_ALLOWLIST"] = "virtual_image"  # its name in later releases
        call, environment = [*EXAMPLE, *arguments], os.environ | virtual
        with (
            subprocess.Popen(call, stdout=subprocess.PIPE, text=True, env=environment) as example,
            socket.socket(socket.AF_UNIX) as scanner,
        ):
            connect_once = cache(lambda: scanner.connect(address))

            def touch(message):
                connect_once()
                scanner.sendall(message)
                said = example.stdout.readline().strip()
                assert example.stdout.readline() in (PROMPT, "")
                return said

            watchdog = threading.Timer(120, example.kill)
            watchdog.start()
            try:
                yield example, touch
            finally:
                watchdog.cancel()
                example.kill()


def scan(finger, capture, live=True):
    pixels = synthetic_print(finger, capture, live)
    return struct.pack("ii", *pixels.shape[::-1]) + pixels.tobytes()


def test_a_person_is_enrolled_and_greeted_but_not_their_fake_or_a_stranger(tmp_path, models):
    own = [scan(21, capture) for capture in (1, 2, 3, 4)]
    fake, stranger = scan(21, 1, live=False), scan(22, 1)
    serve = "--", *COMMAND, "serve", "1", tmp_path / "staff.gallery", "--models", models

    with kiosk("--enrol", "anna", "right_index", *serve, "--create") as (example, touch):
        assert example.stdout.readline() == PROMPT
        assert touch(fake).startswith("Not enrolled (fake)")
        assert touch(own[0]) == "Enrolled print 1 of 3"
        assert touch(stranger).startswith("Not enrolled (mismatch)")
        assert touch(own[1]) == "Enrolled print 2 of 3"
        assert touch(own[2]) == "Enrolled print 3 of 3"
        assert example.wait() == 0

    with kiosk(*serve) as (example, touch):
        assert example.stdout.readline() == PROMPT
        assert {touch(fake), touch(stranger)} <= {"Try again", *(each.value for each in Advice)}
        assert touch(SHORT_SWIPE) == "Try again"
        assert touch(own[3]) == "Welcome, anna"
        example.send_signal(signal.SIGINT)
        assert example.wait() == -signal.SIGINT


def test_nobody_is_asked_to_touch_if_the_server_does_not_start(tmp_path, capfd):
    with kiosk("--", *COMMAND, "serve", "1", tmp_path / "mistyped.gallery") as (example, _):
        assert (example.stdout.read(), example.wait()) == ("", 1)
    said = capfd.readouterr().err
    assert "The server has stopped." in said
    assert "Traceback" not in said
