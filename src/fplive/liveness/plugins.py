"""How a stored file refers to a plug-in descriptor, and notices that its features have changed."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from fplive.arrays import Array
from fplive.descriptors import plugins
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.plugins import Package
from fplive.descriptors.registry import make_descriptor, require_interface
from fplive.errors import CannotJudgeError, PluginError
from fplive.ridges.region import Region

PLUGIN = "plugin"
SIDE = 192  # of the test pattern, in pixels
TOLERANCE = 0.002  # of a row's sum, for another system's rounding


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
