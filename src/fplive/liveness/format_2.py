"""Rewrites the header of a format 2 bundle as format 3's, which has one list of scorers."""

from typing import Any

import numpy as np

from fplive.arrays import Array
from fplive.liveness.features import TEXTURE, rows_name

Json = dict[str, Any]


def migrate_bundle(header: Json, arrays: dict[str, Array]) -> Json:
    """Also adds to `arrays` those that format 3 keeps apart."""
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
