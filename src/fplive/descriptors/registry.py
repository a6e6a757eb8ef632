"""Every descriptor, by the name that a SPEC gives it."""

import inspect
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field
from typing import Any, TypeAlias

from fplive.descriptors import plugins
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

BUILT_IN: tuple[type[Descriptor], ...] = (
    *(Steered, Bsif, MultiScaleBsif, Lbp, Lpq, RotationInvariantLpq),
    *(HigBlocks, HigExtended, HigCombined, HigMinutiae, Wld, Mslbp1, Mslbp2, Quality, Pmbf),
    *(Resnet, Dino, OwnNetwork),
)
DESCRIPTORS = {kind.name: kind for kind in BUILT_IN}
DEFAULT_SPEC = Steered.name
# These change no feature; training/recipe.py reads them.
TRAINING_SETTINGS = ("turns", "varied", "casts", "whiten", "halves", "energy", "weight")
SWITCHES = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
WORD = re.compile(r"[\w.-]*")  # a setting's text also goes into SPECs and file names
WANTED = {
    bool: "yes or no",
    int: "a whole number",
    float: "a number",
    str: "a word of letters, digits, dots and dashes",
}

Spec: TypeAlias = str | type[Descriptor]  # a class stands for its name, and need not be installed


def parse_descriptor(spec: Spec, banks: Banks) -> Descriptor:
    """Reads a name with its settings, such as `bsif:window=7:bits=8`."""
    return make_descriptor(*split_spec(spec), banks)


def parts_of(spec: Spec, join: str) -> list[Spec]:
    return [*spec.split(join)] if isinstance(spec, str) else [spec]


def split_spec(spec: Spec) -> tuple[type[Descriptor], dict[str, str]]:
    if not isinstance(spec, str):
        return _given(spec), {}
    name, *settings = re.split("[:,]", spec, maxsplit=1)
    return _named(name.strip().lower()), split_settings("".join(settings))


def split_settings(text: str) -> dict[str, str]:
    pairs = (each.strip().partition("=") for each in re.split("[:,]", text) if each.strip())
    return {key.lower(): value for key, _, value in pairs}


def is_plugin(kind: type[Descriptor]) -> bool:
    return DESCRIPTORS.get(kind.name) is not kind


def _named(name: str) -> type[Descriptor]:
    if name in DESCRIPTORS:
        return DESCRIPTORS[name]
    if kind := plugins.find(name):
        return _given(kind)
    names = dict.fromkeys([*DESCRIPTORS, *(each.name for each in plugins.entries())])
    raise SetupError(f"there is no descriptor {name!r}; choose from {', '.join(names)}")


def _given(kind: type[Descriptor]) -> type[Descriptor]:
    if not (isinstance(kind, type) and issubclass(kind, Descriptor)):
        raise TypeError(f"a descriptor is a SPEC or a subclass of Descriptor, not {kind!r}")
    require_interface(kind)
    if kind.name in DESCRIPTORS and is_plugin(kind):
        raise SetupError(f"{kind.name!r} is built in; give {kind.__name__} a name of its own")
    return kind


def require_interface(kind: type[Descriptor]) -> None:
    """What a SPEC and a bundle need of a class from elsewhere."""

    def require(holds: object, rule: str) -> None:
        if not holds:
            raise SetupError(f"the descriptor class {kind.__name__} needs {rule}")

    name = getattr(kind, "name", None)
    require(isinstance(name, str) and plugins.NAME.fullmatch(name), "a `name` in lower case")
    require(not inspect.isabstract(kind), "`length` and `describe`")
    hints = inspect.get_annotations(kind)
    undeclared = hints.keys() - kind.__dataclass_fields__.keys()
    require(all("ClassVar" in str(hints[key]) for key in undeclared), "@dataclass(frozen=True)")
    for key, parameter in kind.parameters().items():
        require(not hasattr(Descriptor, key) and key != "name", f"`{key}` without an annotation")
        require(key == key.lower(), f"`{key}` in lower case")
        require(key not in TRAINING_SETTINGS, f"another name for `{key}`, which training reads")
        require(type(parameter.default) in WANTED, f"a bool, int, float or str default for `{key}`")


def _type_of(parameter: Field[Any]) -> type:
    return float if parameter.type in (float, "float") else type(parameter.default)


def make_descriptor(
    kind: type[Descriptor], settings: Mapping[str, str], banks: Banks
) -> Descriptor:
    parameters = kind.parameters()
    values = {}
    for key, text in settings.items():
        if key in parameters:
            values[key] = setting_value(kind.name, key, text, _type_of(parameters[key]))
        elif key not in TRAINING_SETTINGS:
            usage = kind(banks).spec(explicit=True)
            raise SetupError(f"{kind.name} has no parameter {key!r}; in full it is {usage}")
    return kind(banks, **values)


def setting_value(name: str, key: str, text: str, kind: type) -> Any:
    with suppress(KeyError, ValueError):
        value = SWITCHES[text.lower()] if kind is bool else kind(text)
        finite = kind is not float or math.isfinite(value)
        if finite and (kind is not str or WORD.fullmatch(text)):
            return value
    raise SetupError(f"{name}'s {key} must be {WANTED[kind]}, not {text!r}")
