"""The ways to fail: the whole call, or one image."""

from enum import StrEnum


class SetupError(Exception):
    """A wrong call or set-up. The message is one line that says what to do.

    >>> Detector(7, "my-models")
    Traceback (most recent call last):
    fplive.errors.SetupError: no bundle for dataset 7 ...
    """


class FileError(SetupError):
    """A file cannot be used. A report on someone else's file gives the `problem` alone."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(problem, remedy)
        self.problem = problem

    def __str__(self) -> str:
        return "; ".join(self.args)


class Outcome(StrEnum):
    """What became of a probe or of a print to enrol, as a fixed word that a program can act on.

    >>> print(Detector(1, "my-models").score("fake.png").outcome)
    fake
    """

    ACCEPTED = "accepted"
    FAKE = "fake"
    UNUSABLE = "unusable"  # the image could not be judged, matched or enrolled
    UNMATCHED = "unmatched"
    AMBIGUOUS = "ambiguous"  # the probe matches two people
    DUPLICATE = "duplicate"  # the new print is of another enrolled finger
    MISMATCH = "mismatch"  # the new print is unlike those that its finger already has


class RefusedPrintError(SetupError):
    """A gallery did not take a print. It has the `reason`, and perhaps `advice` for the person.

    Its `outcome` is a fixed word. For a duplicate, `duplicate_of` is the person and the finger.

    >>> with Gallery("staff.gallery") as gallery:
    ...     gallery.add("anna", "fake.png", dataset=1, models="my-models")
    Traceback (most recent call last):
    fplive.errors.RefusedPrintError: it looks fake ...
    """

    def __init__(
        self,
        reason: str,
        advice: str | None = None,
        outcome: Outcome = Outcome.UNUSABLE,
        duplicate_of: tuple[str, str] | None = None,
    ) -> None:
        super().__init__(reason, advice, outcome, duplicate_of)
        self.reason = reason
        self.advice = advice
        self.outcome = outcome
        self.duplicate_of = duplicate_of

    def __str__(self) -> str:
        return f"{self.reason}; {self.advice}" if self.advice else self.reason


class Cause(StrEnum):
    """Why an image has no score.

    >>> Detector(1).score("missing.png").cause is Cause.MISSING
    True
    """

    MISSING = "missing file"
    UNREADABLE = "unreadable image"
    TOO_SMALL = "too small"
    TOO_LARGE = "too large"
    NO_FINGER = "no fingerprint"
    UNFAMILIAR = "unlike the training prints"
    NOT_ENROLLED = "finger not enrolled"


class CannotJudgeError(Exception):
    """One image gets no score; the rest of its batch goes on.

    >>> [error] = extract(["missing.png"])
    >>> isinstance(error, CannotJudgeError), str(error)
    (True, 'missing file: there is no such file')
    """

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"

    def bare(self) -> "CannotJudgeError":
        """A copy to keep. The raised one holds its frames, and their images, in memory."""
        return CannotJudgeError(self.cause, self.detail)


class UnknownPartError(Exception):
    """A stored file names a stage, a check or a setting that this release lacks."""


class PluginError(Exception):
    """A stored file needs a descriptor from another package. The message names it, and a remedy."""
