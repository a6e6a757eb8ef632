"""Measures any LivDet program. It sees nameless copies, in a folder that is then removed."""

import os
import signal
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PIL import Image

from fplive.datasets.competition import read_degrees
from fplive.datasets.labelled import Dataset, readable
from fplive.errors import FileError, SetupError
from fplive.evaluation.supervision import Ending, supervise
from fplive.evaluation.systems import (
    LOST,
    Answer,
    AuditImage,
    Claim,
    Run,
    SystemUnderTest,
    or_refusal,
    quoted,
    restored,
    result_of,
    secret_order,
)
from fplive.files.text import counted
from fplive.images.loading import pixel_digest
from fplive.limits import ENTRY_LINE_SECONDS, ENTRY_START_SECONDS, MEBIBYTE
from fplive.parallel import ordered_map, progress

LOSSLESS = (".png", ".bmp", ".tif", ".tiff")
LINE_BYTES = 64  # that an output may take, beyond a mebibyte
OUTPUTS = ("liveness.txt", "ims.txt")

Scores = list[float | None]


class ProgramSystem(SystemUnderTest):
    """Runs once for each kind of image, so that a crash on one kind spoils no other.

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
        self._template: list[AuditImage] = []
        if five_arguments:
            lives = (AuditImage(i) for i in dataset.items if i.live and list(readable([i], 1)))
            if (template := next(lives, None)) is None:
                raise SetupError(f"{dataset.source} has no live print for a template; add some")
            self._template = [template]

    def liveness(self, images: Sequence[AuditImage], kind: str) -> Run:
        return self._ask([(*self._template, image) for image in images], kind, OUTPUTS[0])

    def integrated(self, claims: Sequence[Claim], kind: str) -> Scores | None:
        return self._ask(claims, kind, OUTPUTS[1]).scores

    def _ask(self, lines: Sequence[Sequence[AuditImage]], kind: str, wanted: str) -> Run:
        order = secret_order(len(lines))
        columns = list(zip(*(lines[at] for at in order), strict=True))
        with tempfile.TemporaryDirectory(prefix="fplive-", ignore_cleanup_errors=True) as name:
            # Each side has its own copies: a probe that is also a template would be known as live.
            sides = [Path(name, side) for side in ("templates", "probes")[-len(columns) :]]
            copies = [self._copied(*each, kind) for each in zip(columns, sides, strict=True)]
            answers = [answer for _, answer in copies[-1]]
            asked = [at for at, answer in enumerate(answers) if answer.digest]
            if not asked:
                return self._kept(Run(kind, restored(order, answers), 0.0))
            lists = [side.with_suffix(".txt") for side in sides]
            for path, column in zip(lists, copies, strict=True):
                path.write_bytes(
                    os.fsencode("".join(f"{column[at][0]}{os.linesep}" for at in asked))
                )
            scores, ending, problem = self._supervised(lists, len(asked), Path(name), wanted)
        for at, score in zip(asked, scores, strict=True) if scores else ():
            answers[at] = answers[at]._replace(result=result_of(score))
        answers = restored(order, answers)
        return self._kept(Run(kind, answers, ending.seconds, ending.peak_bytes, problem))

    def _copied(
        self, images: Sequence[AuditImage], folder: Path, kind: str
    ) -> list[tuple[Path, Answer]]:
        """Each image's copy, and the answer that stands if the program gives none."""
        folder.mkdir()
        paths = {
            each: folder / f"{n:06}{self._suffix}" for n, each in enumerate(dict.fromkeys(images))
        }
        work = ordered_map(partial(or_refusal, _write), paths.items(), self._jobs)
        answers = dict(zip(paths, progress(work, len(paths), kind), strict=True))
        return [(paths[image], answers[image]) for image in images]

    def _supervised(
        self, lists: list[Path], lines: int, folder: Path, wanted: str
    ) -> tuple[Scores | None, Ending, str | None]:
        """Runs the program. Gives the scores of the `wanted` output, and any problem."""
        seconds = self._seconds or ENTRY_START_SECONDS + ENTRY_LINE_SECONDS * lines
        outputs = [folder / each for each in OUTPUTS[: len(lists)]]

        def overflows() -> bool:
            return max(map(_size, outputs)) > MEBIBYTE + LINE_BYTES * lines

        ending = supervise([*self._words, *map(str, lists + outputs)], folder, seconds, overflows)
        scores, fault = None, "wrote an output far too large for its list"
        if not overflows():
            scores, fault = _read(folder / wanted, lines)
            if ending.status is None:
                fault = f"was stopped at the time limit of {seconds:g} s{_and(fault)}"
            elif ending.status:
                fault = f"crashed ({_cause(ending.status)}){_and(fault)}"
        return scores, ending, fault + _last_words(ending, folder) if fault else None


def _write(copy: tuple[AuditImage, Path]) -> Answer:
    pixels = copy[0].pixels()
    Image.fromarray(pixels).save(copy[1], compress_level=1)
    return Answer(LOST, pixel_digest(pixels))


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
        cause = error.problem if isinstance(error, FileError) else str(error)
        cause = cause.replace(str(output), output.name).encode("ascii", "backslashreplace").decode()
        return None, f"wrote a garbled output ({cause})"
    if count != wanted:
        return None, f"wrote {counted(count, 'score')} for {counted(wanted, 'line')}"
    return scores, ""


def _and(fault: str) -> str:
    return fault and f" and {fault}"


def _cause(status: int) -> str:
    with suppress(ValueError):
        return signal.Signals(-status).name
    return f"exit status {status}"


def _last_words(ending: Ending, folder: Path) -> str:
    lines = ending.printed.replace(f"{folder}{os.sep}", "").strip().splitlines()
    return f"; it last printed {quoted(lines[-1])}" if lines else ""
