"""A model's parts as JSON and arrays: each part by its name, with all of its fields."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from fplive.arrays import Array
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.channel import Channel
from fplive.descriptors.registry import DESCRIPTORS, is_plugin
from fplive.errors import UnknownPartError
from fplive.liveness import stages  # noqa: F401  (importing a part makes its name known)
from fplive.liveness.parts import PARTS
from fplive.liveness.plugins import PLUGIN, decode_plugin, encode_plugin
from fplive.liveness.scorers import alterations, one_class, partial_spoof, sensor  # noqa: F401


def encode(value: Any, place: str, arrays: dict[str, Array]) -> Any:
    """Puts the value's arrays into `arrays`, under names that start with `place`."""
    if isinstance(value, np.ndarray):
        arrays[place] = value
        return {"array": place}
    if isinstance(value, tuple | list):
        return [encode(each, f"{place}/{index}", arrays) for index, each in enumerate(value)]
    if not is_dataclass(value):
        return value
    if isinstance(value, Descriptor) and is_plugin(type(value)):
        return encode_plugin(value)
    part: Any = value
    own = {f.name: getattr(part, f.name) for f in fields(part) if f.compare}
    return {
        "name": "channel" if isinstance(part, Channel) else part.name,
        **{key: encode(each, f"{place}/{key}", arrays) for key, each in own.items()},
    }


def decode(entry: Any, arrays: Mapping[str, Array], banks: Banks) -> Any:
    """Builds only this release's parts and installed plug-ins, so a file brings no code."""
    makers: dict[str, Callable[..., Any]] = {
        **PARTS,
        "channel": Channel,
        **{name: partial(kind, banks) for name, kind in DESCRIPTORS.items()},
    }

    def build(entry: Any) -> Any:
        if isinstance(entry, list):
            return tuple(map(build, entry))
        if isinstance(entry, float) and not math.isfinite(entry):
            raise ValueError("a limit or a weight is not finite")
        if not isinstance(entry, dict):
            return entry
        if "array" in entry:
            if not np.isfinite(arrays[entry["array"]]).all():
                raise ValueError(f"{entry['array']} is not finite")
            return arrays[entry["array"]]
        values = dict(entry)
        name = values.pop("name")
        if name == PLUGIN:
            return decode_plugin(entry, banks)
        if name not in makers:
            raise UnknownPartError(repr(name))
        if unknown := values.keys() - signature(makers[name]).parameters:
            raise UnknownPartError(f"the setting {min(unknown)!r} of {name!r}")
        return makers[name](**{key: build(value) for key, value in values.items()})

    return build(entry)
