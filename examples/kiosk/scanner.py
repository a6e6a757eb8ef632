"""Captures touches with libfprint, and asks `liveness serve` whose they are.

    /usr/bin/python3 scanner.py --enrol anna right_index -- liveness serve 2 staff.gallery --create
    /usr/bin/python3 scanner.py -- liveness serve 2 staff.gallery

Add your `--models DIR` to both. It runs on the system's Python, with Debian's gir1.2-fprint-2.0 and
python3-gi. It is tested with libfprint's virtual device; no physical scanner was tried.

Unless a scanner has the feature ALWAYS_ON, libfprint makes it rest after about three minutes of
waiting for a finger. At a door, start such a scanner's capture with a button.
"""

import argparse
import base64
import json
import signal
import subprocess
import sys
import time

import gi

gi.require_version("FPrint", "2.0")
from gi.repository import FPrint, GLib  # noqa: E402

PRINTS_TO_ENROL = 3
COOLING_SECONDS = 60


def touches(scanner):
    """Each touch, as the image fields of a request."""
    while True:
        print("Touch the scanner", flush=True)
        try:
            image = scanner.capture_sync(wait_for_finger=True)
        except GLib.Error as error:
            if error.domain == GLib.quark_to_string(FPrint.DeviceRetry.quark()):
                print("Try again")
            elif error.matches(FPrint.DeviceError.quark(), FPrint.DeviceError.TOO_HOT):
                print("The scanner is cooling down", flush=True)
                time.sleep(COOLING_SECONDS)
            else:
                raise
            continue
        pixels = base64.b64encode(image.get_data()).decode()
        yield {"base64": pixels, "width": image.get_width(), "height": image.get_height()}


def ask(server, **request):
    print(json.dumps(request), file=server.stdin, flush=True)
    answer = json.loads(server.stdout.readline() or sys.exit("The server has stopped."))
    if not answer["ok"]:
        sys.exit(answer["error"])
    return answer


def enrol(server, scanner, person, finger):
    enrolled = 0
    for touch in touches(scanner):
        answer = ask(server, op="add", person=person, finger=finger, **touch)
        if answer["accepted"]:
            enrolled += 1
            print(f"Enrolled print {enrolled} of {PRINTS_TO_ENROL}")
        else:
            print(f"Not enrolled ({answer['outcome']})", answer["advice"] or "")
        if enrolled == PRINTS_TO_ENROL:
            return


def greet(server, scanner):
    for touch in touches(scanner):
        answer = ask(server, op="identify", **touch)
        if answer["accepted"]:
            print(f"Welcome, {answer['person']}")
        else:  # The outcome is not shown, as it would guide an attacker.
            print(answer["advice"] or "Try again")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--enrol", nargs=2, metavar=("PERSON", "FINGER"), help="enrol, then stop")
    parser.add_argument("serve", nargs="+", help="after --, the command that starts the server")
    options = parser.parse_args()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl+C would wait for the next touch

    context = FPrint.Context()
    scanners = [d for d in context.get_devices() if d.has_feature(FPrint.DeviceFeature.CAPTURE)]
    if not scanners:
        sys.exit("libfprint finds no scanner that gives images. Some match only on their own chip.")
    scanner = scanners[0]
    pipe = subprocess.PIPE
    with subprocess.Popen(options.serve, stdin=pipe, stdout=pipe, encoding="utf-8") as server:
        ask(server, op="list")  # so that nobody is asked to touch before the server is ready
        scanner.open_sync()
        try:
            if options.enrol:
                enrol(server, scanner, *options.enrol)
            else:
                greet(server, scanner)
        finally:
            scanner.close_sync()


if __name__ == "__main__":
    main()
