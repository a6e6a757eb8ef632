"""What `liveness serve` does for each request."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from fplive.detector.model import Model
from fplive.detector.result import Result
from fplive.errors import RefusedPrintError, SetupError
from fplive.io.images import Source
from fplive.limits import FALSE_MATCH_RATE
from fplive.verification.detector import Detector
from fplive.verification.gallery import Gallery
from fplive.verification.new_print import new_print

Json: TypeAlias = dict[str, Any]

IMAGE: dict[str, type] = {"path": str, "base64": str}
# Each op's fields, and their types.
FIELDS: dict[str, dict[str, type]] = {
    "score": IMAGE,
    "verify": {
        **IMAGE,
        "finger": str,
        "template_path": str,
        "template_base64": str,
        "false_match_rate": float,
    },
    "identify": {**IMAGE, "stranger_rate": float},
    "add": {**IMAGE, "finger": str, "allow_duplicate": bool},
    "remove": {"finger": str},
    "list": {},
}
TYPE_NAMES = {str: "text", float: "a share, such as 0.001", bool: "true or false"}


@dataclass(frozen=True)
class Service:
    detector: Detector
    models: Sequence[Model]  # for a new print
    gallery: Gallery
    stranger_rate: float

    def answer(self, request: Json) -> Json:
        """Raises `SetupError` for a wrong request. A bad image is an answer, as in Python."""
        op = request.pop("op", None)
        if not isinstance(op, str) or op not in FIELDS:
            raise SetupError(f"give an `op`, one of {', '.join(FIELDS)}")
        for name, value in request.items():
            if name not in FIELDS[op]:
                raise SetupError(f"{op} takes no {name[:40]!r}, only: id {' '.join(FIELDS[op])}")
            if not isinstance(value, FIELDS[op][name]):
                raise SetupError(f"`{name}` must be {TYPE_NAMES[FIELDS[op][name]]}")
        answer: Json = getattr(self, f"_{op}")(request)
        return answer

    def _score(self, request: Json) -> Json:
        result = self.detector.score(_image(request))
        return _judged(result, result) | {"degree": result.degree, "reason": result.objection}

    def _verify(self, request: Json) -> Json:
        if len(request.keys() & {"finger", "template_path", "template_base64"}) != 1:
            raise SetupError("give one of `finger`, `template_path` and `template_base64`")
        finger, rate = request.get("finger"), request.get("false_match_rate", FALSE_MATCH_RATE)
        template = _image(request, "template_") if finger is None else self.gallery.template(finger)
        found = self.detector.verify(template, _image(request), false_match_rate=rate)
        return _judged(found, found.liveness) | {"degree": found.degree, "match": found.match}

    def _identify(self, request: Json) -> Json:
        rate = request.get("stranger_rate", self.stranger_rate)
        found = self.detector.identify(self.gallery, _image(request), rate)
        return _judged(found, found.liveness) | {"finger": found.name, "match": found.score}

    def _add(self, request: Json) -> Json:
        finger, new = _finger(request), new_print(self.models, _image(request))
        try:
            self.gallery.keep(finger, new, request.get("allow_duplicate", False))
        except RefusedPrintError as error:
            return {"accepted": False, "reason": error.reason, "advice": error.advice}
        return {"accepted": True, "reason": "", "advice": None}

    def _remove(self, request: Json) -> Json:
        self.gallery.remove(_finger(request))
        return {}

    def _list(self, request: Json) -> Json:
        return {"fingers": [{"finger": n, "prints": c} for n, c in self.gallery.fingers().items()]}


def _judged(outcome: Any, liveness: Result) -> Json:
    return {
        "accepted": outcome.accepted,
        "liveness": liveness.degree,
        "cause": outcome.cause,
        "reason": outcome.reason,
        "quality": liveness.quality,
        "advice": liveness.advice,
    }


def _finger(request: Json) -> str:
    if "finger" not in request:
        raise SetupError("give the `finger`'s name")
    return str(request["finger"])


def _image(request: Json, prefix: str = "") -> Source:
    path, text = request.get(f"{prefix}path"), request.get(f"{prefix}base64")
    if (path is None) == (text is None):
        raise SetupError(f"give the image as either `{prefix}path` or `{prefix}base64`")
    if text is None:
        return str(path)
    try:
        # As browsers and MIME encoders write it, too.
        return base64.b64decode("".join(text.rpartition(",")[2].split()), validate=True)
    except ValueError as error:
        raise SetupError(f"`{prefix}base64` is not base64: {error}") from None
