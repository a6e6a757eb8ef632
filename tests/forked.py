"""Runs a script in a fork of a process that has its slowest imports done."""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

LIBRARIES = [
    *("fplive.cli.main", "fplive.cli.score"),
    *("chardet", "cv2", "filelock", "jinja2", "PIL.Image", "psutil", "pytest", "sqlite3"),
    *("matplotlib.backends.backend_agg", "matplotlib.figure"),
    *("sklearn.decomposition", "sklearn.neighbors", "sklearn.pipeline", "sklearn.svm"),
]


def run_forked(command, timeout, cwd="."):
    """As `subprocess.run`, for a command that is Python, a script and its arguments."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder, "stdout"), Path(folder, "stderr")
        os.umask(umask := os.umask(0))
        child = context.Process(target=_run, args=(command[1:], cwd, umask, streams))
        child.start()
        try:
            child.join(timeout)
            if child.exitcode is None:
                raise subprocess.TimeoutExpired(command, timeout)
        finally:
            child.kill()
        said = (stream.read_text("utf-8") for stream in streams)
        return subprocess.CompletedProcess(command, child.exitcode, *said)


def _run(arguments, cwd, umask, streams):
    gc.freeze()  # or a collection would copy all the libraries' pages
    os.chdir(cwd)
    os.umask(umask)
    for number, path in enumerate(streams, 1):
        with path.open("wb") as file:
            os.dup2(file.fileno(), number)
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
