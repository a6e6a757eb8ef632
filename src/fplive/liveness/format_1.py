"""Rewrites the header of a format 1 bundle or enrolment as format 2's."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from fplive.arrays import Array
from fplive.descriptors.channel import JOIN_FEATURES, JOIN_SCORES
from fplive.descriptors.registry import TRAINING_SETTINGS
from fplive.liveness.features import TEXTURE, rows_name

Json = dict[str, Any]

_HIG = "bins=180:signed=no:norm=l2"
# Every setting of format 1, in its order, with its default.
SETTINGS = {
    "steered": "valleys=yes:strengths=yes:turns=yes:casts=yes",
    "bsif": "window=5:bits=12",
    "msbsif": "energy=99:bits=12",
    "lbp": "",
    "lpq": "window=3:decorrelate=yes",
    "rilpq": "",
    "hig-blocks": f"{_HIG}:size=16:count=100",
    "hig-extended": f"{_HIG}:size=16:count=100",
    "hig-combined": f"{_HIG}:size=16:count=100",
    "hig-minutiae": f"{_HIG}:radius=16",
}
# Settings that came later, with the values that give format 1's features.
IMPLIED = {"steered": {"scales": 1, "log": False}}
TRAITS = ["area", "periodicity", "coherence", "straightness", "period"]
ALTERATIONS = ["inverted", "blurred", "compressed", "shrunk"]
# The live-skin check becomes a doubt that lowers no degree until the check's own limit is passed.
SKIN_SPANS = {"name": "calibration", "live_span": 1e-9, "fake_span": 2.0}
WHOLE_FRAME = " --whole-frame"


def migrate_bundle(header: Json, arrays: dict[str, Array]) -> Json:
    """Also adds to `arrays` those that format 2 keeps apart."""
    spec, whole_frame = header["recipe"]["spec"], header["recipe"]["whole_frame"]
    heads = [
        {"name": "head", "weights": {"array": f"head/{index}"}, "bias": bias, "votes": _votes(part)}
        for index, (bias, part) in enumerate(
            zip(header["biases"], spec.split(JOIN_SCORES), strict=True)
        )
    ]
    limits = zip(header["checks"], *arrays["guard/limits"].tolist(), strict=True)
    checks = {
        name: {"name": name, "low": low, "high": high, **_learnt(name, arrays)}
        for name, low, high in limits
    }
    skin = checks.pop("skin")
    recipe = _respelt(spec, explicit=False) + (WHOLE_FRAME if whole_frame else "")
    return {
        "stages": [
            {"name": "find-fingers", "separate": not whole_frame},
            {"name": "measure-traits", "traits": TRAITS},
            _describe(TEXTURE, "steered", whole_frame=False),
            *_head_stages(spec, whole_frame),
        ],
        "classifier": {
            "name": "classifier",
            "heads": heads,
            "shares": header["shares"],
            "calibration": {"name": "calibration", **header["calibration"]},
        },
        "checks": list(checks.values()),
        "doubts": [
            {
                "name": "unlike-skin",
                "calibration": {**SKIN_SPANS, "threshold": -skin["high"]},
                "skin": skin["gaussian"],
            }
        ],
        "card": {**header["card"], "recipe": recipe},
    }


def migrate_enrolment(header: Json, filters: Mapping[str, Array], digest: str) -> Json:
    """Format 1 has only a digest of its recipe and filters together, so try the bundle's own."""
    spec, whole_frame = header["recipe"].removesuffix(WHOLE_FRAME), WHOLE_FRAME in header["recipe"]
    signature = hashlib.sha256(f"{_respelt(spec, explicit=True)} {whole_frame}".encode())
    for _, bank in sorted(filters.items()):
        signature.update(bank.tobytes())
    return {
        "stages": _head_stages(spec, whole_frame),
        "filters": digest if signature.hexdigest() == header["features"] else None,
        "fingers": header["fingers"],
    }


def _learnt(check: str, arrays: dict[str, Array]) -> Json:
    def stored(field: str, array: Array) -> Json:
        arrays[f"{check}/{field}"] = np.array(array)
        return {"array": f"{check}/{field}"}

    if check in ALTERATIONS:
        row = ALTERATIONS.index(check)
        weights = stored("weights", arrays["guard/weights"][row])
        return {"weights": weights, "bias": float(arrays["guard/biases"][row])}
    if check in ("sensor", "skin"):
        rows = arrays[f"guard/{check}"]
        mean, axes = stored("mean", rows[0]), stored("axes", rows[1:])
        return {"gaussian": {"name": "gaussian", "mean": mean, "axes": axes, "start": 0}}
    return {}


def _head_stages(spec: str, whole_frame: bool) -> list[Json]:
    parts = enumerate(spec.split(JOIN_SCORES))
    return [_describe(rows_name(index), part, whole_frame) for index, part in parts]


def _describe(output: str, spec: str, whole_frame: bool) -> Json:
    descriptors = []
    for name, settings in map(_settings, spec.split(JOIN_FEATURES)):
        own = {key: _value(text) for key, text in settings.items() if key not in TRAINING_SETTINGS}
        descriptors.append({"name": name, **IMPLIED.get(name, {}), **own})
    channel = {"name": "channel", "descriptors": descriptors}
    return {"name": "describe", "output": output, "channel": channel, "whole_frame": whole_frame}


def _votes(spec: str) -> bool:
    return spec.startswith("hig-") and JOIN_FEATURES not in spec


def _settings(term: str) -> tuple[str, dict[str, str]]:
    name, *written = term.split(":")
    settings = filter(None, [*SETTINGS.get(name, "").split(":"), *written])
    return name, dict(setting.split("=") for setting in settings)


def _value(text: str) -> object:
    return int(text) if text.isdecimal() else {"yes": True, "no": False}.get(text, text)


def _respelt(spec: str, *, explicit: bool) -> str:
    """With every setting, or with only those that are not the defaults."""

    def term(written: str) -> str:
        name, settings = _settings(written)
        defaults = {} if explicit else _settings(name)[1]
        return ":".join([name, *(f"{k}={v}" for k, v in settings.items() if defaults.get(k) != v)])

    channels = (map(term, part.split(JOIN_FEATURES)) for part in spec.split(JOIN_SCORES))
    return JOIN_SCORES.join(map(JOIN_FEATURES.join, channels))
