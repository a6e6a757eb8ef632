"""Any LivDet program as a judge. It sees nameless copies, in a folder that is then removed."""

import os
import signal
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from fplive.datasets.degrees import read_degrees
from fplive.datasets.labelled import Dataset, readable
from fplive.errors import SetupError
from fplive.evaluation.judges import (
    Claim,
    Judge,
    Run,
    Scene,
    quoted,
    restored,
    result_of,
    secret_order,
)
from fplive.evaluation.supervision import Ending, supervise
from fplive.limits import ENTRY_LINE_SECONDS, ENTRY_START_SECONDS, MEBIBYTE
from fplive.liveness.result import Result
from fplive.parallel import ordered_map, progress

LOSSLESS = (".png", ".bmp", ".tif", ".tiff")
LINE_BYTES = 64  # that an output may take, beyond a mebibyte
OUTPUTS = ("liveness.txt", "ims.txt")

Scores = list[float | None]


class ProgramJudge(Judge):
    """Runs once for each kind of scene, so that a crash on one kind spoils no other.

    With `five_arguments` it never gets the other form, which a recent entry lacks. Where only
    liveness is asked, one live print of the `dataset` is then every probe's template.
    """

    timing = "by the clock, with the program's start"

    def __init__(
        self,
        words: Sequence[str],
        number: int,
        dataset: Dataset,
        *,
        five_arguments: bool = False,
        seconds: float | None = None,
        jobs: int | None = None,
    ) -> None:
        shown = (Path(word).name if os.path.isabs(word) else word for word in words)
        super().__init__(f"the command {' '.join(shown)}")
        self._words, self._seconds, self._jobs = [*words, str(number)], seconds, jobs
        # One format for all, or it might tell the class.
        [(usual, _)] = Counter(Path(i.path).suffix.lower() for i in dataset.items).most_common(1)
        self._suffix = usual if usual in LOSSLESS else LOSSLESS[0]
        self._template: list[Scene] = []
        if five_arguments:
            lives = (Scene(i) for i in dataset.items if i.live and list(readable([i], 1)))
            if (template := next(lives, None)) is None:
                raise SetupError(f"{dataset.source} has no live print for a template; add some")
            self._template = [template]

    def liveness(self, scenes: Sequence[Scene], kind: str) -> list[Result] | None:
        scores = self._ask([(*self._template, scene) for scene in scenes], kind, OUTPUTS[0])
        return None if scores is None else list(map(result_of, scores))

    def integrated(self, claims: Sequence[Claim], kind: str) -> Scores | None:
        return self._ask(claims, kind, OUTPUTS[1])

    def _ask(self, lines: Sequence[Sequence[Scene]], kind: str, wanted: str) -> Scores | None:
        order = secret_order(len(lines))
        columns = list(zip(*(lines[at] for at in order), strict=True))
        seconds = self._seconds or ENTRY_START_SECONDS + ENTRY_LINE_SECONDS * len(lines)
        with tempfile.TemporaryDirectory(prefix="fplive-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            lists = [
                self._listed(column, folder / side, kind)
                for side, column in zip(
                    ("templates", "probes")[-len(columns) :], columns, strict=True
                )
            ]
            outputs = [folder / each for each in OUTPUTS[: len(columns)]]

            def overflows() -> bool:
                return max(map(_size, outputs)) > MEBIBYTE + LINE_BYTES * len(lines)

            words = [*self._words, *map(str, lists + outputs)]
            ending = supervise(words, folder, seconds, overflows)
            scores, fault = None, "wrote an output far too large for its list"
            if not overflows():
                scores, fault = _read(folder / wanted, len(lines))
                if ending.status is None:
                    fault = f"was stopped at the time limit of {seconds:g} s{_and(fault)}"
                elif ending.status:
                    fault = f"crashed ({_cause(ending.status)}){_and(fault)}"
        problem = fault + _last_words(ending, folder) if fault else None
        self.runs.append(Run(kind, len(lines), ending.seconds, ending.peak_bytes, problem))
        return None if scores is None else restored(order, scores)

    def _listed(self, scenes: Sequence[Scene], folder: Path, kind: str) -> Path:
        """Each side has its own copies: a probe that is also a template would be known as live."""
        folder.mkdir()
        distinct = dict.fromkeys(scenes)
        paths = {scene: folder / f"{n:06}{self._suffix}" for n, scene in enumerate(distinct)}
        list(progress(ordered_map(_write, paths.items(), self._jobs), len(paths), kind))
        listing = folder.with_suffix(".txt")
        listing.write_bytes(os.fsencode("".join(f"{paths[each]}{os.linesep}" for each in scenes)))
        return listing


def _write(copy: tuple[Scene, Path]) -> None:
    Image.fromarray(copy[0].pixels()).save(copy[1], compress_level=1)


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _read(output: Path, wanted: int) -> tuple[Scores | None, str]:
    """Of a faulty file no line is trusted, since none need stand beside its own image."""
    if not os.path.isfile(output):
        return None, "wrote no output file"
    try:
        scores, count = read_degrees(output, wanted)
    except (SetupError, OSError) as error:
        cause = str(error).replace(str(output), output.name)
        cause = (cause.rpartition("; ")[0] or cause).encode("ascii", "backslashreplace").decode()
        return None, f"wrote a garbled output ({cause})"
    return (scores, "") if count == wanted else (None, f"wrote {count} scores for {wanted} lines")


def _and(fault: str) -> str:
    return fault and f" and {fault}"


def _cause(status: int) -> str:
    with suppress(ValueError):
        return signal.Signals(-status).name
    return f"exit status {status}"


def _last_words(ending: Ending, folder: Path) -> str:
    lines = ending.printed.replace(f"{folder}{os.sep}", "").strip().splitlines()
    return f"; it last printed {quoted(lines[-1])}" if lines else ""
