"""A model's parts as JSON and arrays: each part by its name, with all of its fields."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, is_dataclass
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from fplive.arrays import Array
from fplive.descriptors import plugins
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.channel import Channel
from fplive.descriptors.plugins import Package
from fplive.descriptors.registry import DESCRIPTORS, is_plugin, make_descriptor, require_interface
from fplive.errors import CannotJudgeError, PluginError, UnknownPartError
from fplive.liveness import stages  # noqa: F401  (importing a part makes its name known)
from fplive.liveness.parts import PARTS
from fplive.liveness.scorers import classifier, guard, one_class  # noqa: F401
from fplive.ridges.region import Region

PLUGIN = "plugin"
SIDE = 192  # of the test pattern, in pixels
TOLERANCE = 0.002  # of a row's sum, for another system's rounding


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


def encode_plugin(descriptor: Descriptor) -> dict[str, Any]:
    package = plugins.package_of(type(descriptor))
    return {
        "name": PLUGIN,
        "descriptor": descriptor.name,
        "package": package and asdict(package),
        "settings": descriptor.settings(),
    }


def decode_plugin(entry: Mapping[str, Any], banks: Banks) -> Descriptor:
    name, package = entry["descriptor"], entry["package"] and Package(**entry["package"])
    if not plugins.NAME.fullmatch(name):
        raise ValueError("a descriptor's name is not valid")
    if not (kind := plugins.find(name, package)):
        raise PluginError(f"the descriptor {name!r}, which is not installed; {_remedy(entry)}")
    require_interface(kind)
    if unknown := entry["settings"].keys() - kind.parameters():
        setting = ascii(min(unknown)[:40])
        raise PluginError(f"the setting {setting} of the descriptor {name!r}; {_remedy(entry)}")
    return make_descriptor(kind, entry["settings"], banks)


def _remedy(entry: Mapping[str, Any]) -> str:
    if getattr(sys, "frozen", False):
        return "build the executable again, with this bundle in MODELS"
    if entry["package"]:
        return f"install the package {Package(**entry['package'])}, if you trust it"
    return plugins.how_to_offer(entry["descriptor"])


def response(descriptor: Descriptor) -> Array:
    """Its mean row on a fixed pattern of noisy rings. Stored bundles rely on these very pixels."""
    y, x = np.indices((SIDE, SIDE), np.int64)
    rings = np.abs(np.sqrt(16 * ((y - 80) ** 2 + (x - 100) ** 2)).astype(int) % 36 - 18)
    noise = (y * SIDE + x) ** 3 % 8191 % 32
    try:
        rows = descriptor.describe(Region.whole((30 + 10 * rings + noise).astype(np.uint8)))
    except CannotJudgeError:
        return np.zeros(0)
    return np.asarray(np.nan_to_num(rows.mean(axis=0, dtype=float)))


def require_response(descriptor: Descriptor, stored: Array, entry: Mapping[str, Any]) -> None:
    """Any version of the package will do, as long as it gives the features of the training."""
    now = response(descriptor)
    if now.shape != stored.shape or np.abs(now - stored).sum() > TOLERANCE * np.abs(stored).sum():
        raise PluginError(
            f"the descriptor {descriptor.name!r} as it was in training, and the installed one "
            f"gives other features; train again, or {_remedy(entry)}"
        )
