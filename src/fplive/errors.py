"""The ways to fail: the whole call, or one image."""

from enum import StrEnum


class SetupError(Exception):
    """A call or its set-up is wrong. The message is one line that says what to do.

    A bad image does not raise this error when it is scored or matched: its result has a `cause`.

    Examples
    --------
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

    Attributes
    ----------
    ACCEPTED
        The print passed every check.
    FAKE
        The print, or the part of it that matches, looks fake.
    UNUSABLE
        The image could not be judged, matched or enrolled.
    UNMATCHED
        The probe is live, but it matches neither the template nor any enrolled finger.
    AMBIGUOUS
        The probe matches two people.
    DUPLICATE
        The new print is of another enrolled finger.
    MISMATCH
        The new print is unlike those that its finger already has.

    Examples
    --------
    >>> print(Detector(1, "my-models").score("fake.png").outcome)
    fake
    """

    ACCEPTED = "accepted"
    FAKE = "fake"
    UNUSABLE = "unusable"
    UNMATCHED = "unmatched"
    AMBIGUOUS = "ambiguous"
    DUPLICATE = "duplicate"
    MISMATCH = "mismatch"


class RefusedPrintError(SetupError):
    """A gallery did not take a print. Each parameter is also an attribute.

    Parameters
    ----------
    reason : str
        Why the print was refused.
    advice : str, optional
        What to tell the person at the scanner.
    outcome : Outcome, default=Outcome.UNUSABLE
        The kind of refusal, as a fixed word.
    duplicate_of : tuple of (str, str), optional
        The person and the finger that a duplicate matches.

    Examples
    --------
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

    Attributes
    ----------
    MISSING
        There is no such file.
    UNREADABLE
        The file is damaged, cannot be opened, or is not in a supported format.
    TOO_SMALL
        A side of the image is shorter than 64 pixels.
    TOO_LARGE
        The image or its file is over the size limit.
    NO_FINGER
        The image shows no usable fingerprint.
    UNFAMILIAR
        The print is unlike those that trained the bundle, as another sensor's may be.
    NOT_ENROLLED
        The finger that was named is not in the detector's enrolment.

    Examples
    --------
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
    """One image cannot be used, while the rest of its batch goes on.

    `extract` yields this error in place of an image's features. Each parameter is also an
    attribute.

    Parameters
    ----------
    cause : Cause
        The kind of failure.
    detail : str
        What exactly is wrong with the image.

    Examples
    --------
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
        """Return a copy to keep, since a raised error holds its frames' images in memory."""
        return CannotJudgeError(self.cause, self.detail)


class UnknownPartError(Exception):
    """A stored file names a stage, a check or a setting that this release lacks."""


class PluginError(Exception):
    """A stored file needs a descriptor from another package. The message names it, and a remedy."""
