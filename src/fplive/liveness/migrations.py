"""Rewrites old bundles and enrolment files as they are read. No other code knows those formats."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from fplive.arrays import Array
from fplive.descriptors.banks import Banks
from fplive.descriptors.channel import JOIN_FEATURES, JOIN_SCORES
from fplive.descriptors.registry import TRAINING_SETTINGS
from fplive.errors import SetupError
from fplive.files.archive import read_archive
from fplive.liveness.codec import decode
from fplive.liveness.features import TEXTURE, Features, rows_name
from fplive.liveness.pipeline import Pipeline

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


def migrated_bundle(header: Json, arrays: dict[str, Array]) -> Json:
    """The header in today's format. Adds to `arrays` those that it keeps apart."""
    for migrate in (_from_format_1, _from_format_2)[header["format"] - 1 :]:
        header = migrate(header, arrays)
    return header


def means_in_enrolment_file(path: Path, pipeline: Pipeline) -> dict[str, Features]:
    """Each finger's mean row for each head, from the file that galleries have replaced."""
    with read_archive(path, "enrolment", 2) as (header, arrays):
        if header["format"] == 1:
            spec = header["recipe"].removesuffix(WHOLE_FRAME)
            whole_frame = WHOLE_FRAME in header["recipe"]
            stages = _head_stages(spec, whole_frame)
            same_filters = header["features"] == _signature(spec, whole_frame, pipeline)
        else:
            stages, same_filters = header["stages"], header["filters"] == pipeline.head_filters
        stored = Pipeline(decode(stages, {}, Banks.stored({})))
        if stored.head_recipe != pipeline.head_recipe or not same_filters:
            raise SetupError(
                f"{path} was made with another recipe or other filters ({stored.head_recipe}) "
                f"than this bundle ({pipeline.head_recipe}); add the fingers to a gallery"
            )
        fingers = header["fingers"]
        heads = {
            stage.output: arrays[f"head/{index}"].reshape(len(fingers), stage.channel.length)
            for index, stage in enumerate(pipeline.head_stages)
        }
        return {
            finger: {name: rows[index] for name, rows in heads.items()}
            for index, finger in enumerate(fingers)
        }


def _signature(spec: str, whole_frame: bool, pipeline: Pipeline) -> str:
    """Format 1 has only a digest of its recipe and filters together, so try the bundle's own."""
    signature = hashlib.sha256(f"{_respelt(spec, explicit=True)} {whole_frame}".encode())
    for _, bank in sorted(pipeline.filters().items()):
        signature.update(bank.tobytes())
    return signature.hexdigest()


def _from_format_1(header: Json, arrays: dict[str, Array]) -> Json:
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


def _from_format_2(header: Json, arrays: dict[str, Array]) -> Json:
    """Format 3 has one list of scorers."""
    heads = enumerate(header["classifier"]["heads"])
    classifier = header["classifier"] | {"heads": [_head(h, rows_name(n)) for n, h in heads]}
    if header.get("unit_shift"):
        classifier["unit_shift"] = _head(header["unit_shift"], TEXTURE)
    others = [
        _one_class(each, arrays)
        if each["name"] == "unlike-skin"
        else each | {"classifier": classifier}
        for each in header["doubts"]
    ]
    return header | {"scorers": [classifier, *header["checks"], *others]}


def _head(head: Json, feature: str) -> Json:
    name = "voting-head" if head["votes"] else "head"
    return {"name": name, "feature": feature, "weights": head["weights"], "bias": head["bias"]}


def _one_class(doubt: Json, arrays: dict[str, Array]) -> Json:
    """Format 2 has the materials' standardisation folded into their weights."""
    own, biases = dict(doubt), doubt.get("material_biases")
    count = len(arrays[biases["array"]]) if biases else 1
    arrays["one-class/scales"] = np.array([own.pop("distance_weight", 1), *[1.0] * count])
    arrays["one-class/offsets"] = np.array([own.pop("distance_bias", 0), *[0.0] * count])
    return own | {key: {"array": f"one-class/{key}"} for key in ("scales", "offsets")}
