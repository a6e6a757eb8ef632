"""Every descriptor, by the name that a SPEC gives it."""

import re
from collections.abc import Mapping
from typing import Any

from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.bsif import Bsif, MultiScaleBsif
from fplive.descriptors.dino import Dino
from fplive.descriptors.hig import HigBlocks, HigCombined, HigExtended, HigMinutiae
from fplive.descriptors.lbp import Lbp
from fplive.descriptors.lpq import Lpq
from fplive.descriptors.mslbp import Mslbp1, Mslbp2
from fplive.descriptors.own import OwnNetwork
from fplive.descriptors.pmbf import Pmbf
from fplive.descriptors.quality import Quality
from fplive.descriptors.resnet import Resnet
from fplive.descriptors.rilpq import RotationInvariantLpq
from fplive.descriptors.steered import Steered
from fplive.descriptors.wld import Wld
from fplive.errors import SetupError

ROBUST = "turns=yes:varied=yes:casts=yes:whiten=yes:halves=yes"
# Each with its usual `TRAINING_SETTINGS`, which a SPEC may override.
PRESETS: dict[type[Descriptor], str] = {
    Steered: ROBUST,
    Bsif: "",
    MultiScaleBsif: "energy=99",
    Lbp: "",
    Lpq: "",
    RotationInvariantLpq: "",
    HigBlocks: "",
    HigExtended: "",
    HigCombined: "",
    HigMinutiae: "",
    Wld: "",
    Mslbp1: "",
    Mslbp2: "",
    Quality: "",
    Pmbf: "",
    Resnet: f"{ROBUST}:weight=10",
    Dino: f"{ROBUST}:weight=50",
    OwnNetwork: f"{ROBUST}:weight=50",
}
DESCRIPTORS = {kind.name: kind for kind in PRESETS}
DEFAULT_SPEC = Steered.name
# These change no feature; training/recipe.py reads them.
TRAINING_SETTINGS = ("turns", "varied", "casts", "whiten", "halves", "energy", "weight")
SWITCHES = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


def parse_descriptor(spec: str, banks: Banks) -> Descriptor:
    """Reads a name with its settings, such as `bsif:window=7:bits=8`."""
    return make_descriptor(*split_spec(spec), banks)


def split_spec(spec: str) -> tuple[type[Descriptor], dict[str, str]]:
    name, *settings = (part.strip() for part in re.split("[:,]", spec.lower()))
    if name not in DESCRIPTORS:
        raise SetupError(f"there is no descriptor {name!r}; choose from {', '.join(DESCRIPTORS)}")
    return DESCRIPTORS[name], dict(setting.partition("=")[::2] for setting in settings if setting)


def make_descriptor(
    kind: type[Descriptor], settings: Mapping[str, str], banks: Banks
) -> Descriptor:
    parameters = kind.parameters()
    values = {}
    for key, text in settings.items():
        if key in parameters:
            values[key] = setting_value(kind.name, key, text, type(parameters[key].default))
        elif key not in TRAINING_SETTINGS:
            usage = kind(banks).spec(explicit=True)
            raise SetupError(f"{kind.name} has no parameter {key!r}; in full it is {usage}")
    return kind(banks, **values)


def setting_value(name: str, key: str, text: str, kind: type) -> Any:
    try:
        return SWITCHES[text] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = "yes or no" if kind is bool else "a whole number"
        raise SetupError(f"{name}'s {key} must be {wanted}, not {text!r}") from None
