"""Every descriptor, by the name that a SPEC gives it."""

import re

from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.bsif import Bsif, MultiScaleBsif
from fplive.descriptors.hig import HigBlocks, HigCombined, HigExtended, HigMinutiae
from fplive.descriptors.lbp import Lbp
from fplive.descriptors.lpq import Lpq
from fplive.descriptors.rilpq import RotationInvariantLpq
from fplive.descriptors.steered import Steered
from fplive.errors import SetupError

_KINDS: tuple[type[Descriptor], ...] = (
    Steered,
    Bsif,
    MultiScaleBsif,
    Lbp,
    Lpq,
    RotationInvariantLpq,
    HigBlocks,
    HigExtended,
    HigCombined,
    HigMinutiae,
)
DESCRIPTORS = {kind.name: kind for kind in _KINDS}
SWITCHES = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


def parse_descriptor(spec: str, banks: Banks) -> Descriptor:
    """Reads a name with its settings, such as `bsif:window=7:bits=8`."""
    name, *settings = (part.strip() for part in re.split("[:,]", spec.lower()))
    if name not in DESCRIPTORS:
        raise SetupError(f"there is no descriptor {name!r}; choose from {', '.join(DESCRIPTORS)}")
    parameters = DESCRIPTORS[name].parameters()
    values = {}
    for setting in settings:
        key, _, text = setting.partition("=")
        if key not in parameters:
            usage = DESCRIPTORS[name](banks).spec(explicit=True)
            raise SetupError(f"{name} has no parameter {key!r}; in full it is {usage}")
        kind: type = type(parameters[key].default)
        try:
            values[key] = SWITCHES[text] if kind is bool else kind(text)
        except (KeyError, ValueError):
            wanted = "yes or no" if kind is bool else "a whole number"
            raise SetupError(f"{name}'s {key} must be {wanted}, not {text!r}") from None
    return DESCRIPTORS[name](banks, **values)
