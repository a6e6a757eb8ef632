"""`help()` is enough: every public name has a docstring that describes its parameters."""

import inspect
import re
from enum import Enum
from functools import cached_property

import pytest

import fplive


def public_members(cls):
    """Those that fplive wrote, and not those inherited from a library."""
    for name, member in inspect.getmembers(cls):
        if isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        is_ours = str(getattr(member, "__module__", "")).startswith("fplive.")
        if is_ours and inspect.isroutine(member) and not name.startswith("_"):
            yield name, member


def public_api():
    for name in fplive.__all__:
        yield name, (value := getattr(fplive, name))
        if inspect.isclass(value):
            yield from ((f"{name}.{each}", member) for each, member in public_members(value))


def parameters_of(value):
    if inspect.isclass(value):
        if issubclass(value, Enum):
            return set(value.__members__)
        if not inspect.isfunction(value := value.__init__):
            return set()
    return set(inspect.signature(value).parameters) - {"self", "cls"}


def described_in(docstring):
    """The names that head an entry, as in `template, probe : path`. A mention is not enough."""
    entries = re.findall(r"^(\**\w+(?:, \**\w+)*)(?: : |\n +\S)", docstring, re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(entries)))


API = dict(public_api())


def test_the_api_includes_methods_and_properties():
    assert {"match", "Detector.score", "Template.from_bytes", "Result.degree"} <= API.keys()


@pytest.mark.parametrize("name", API)
def test_a_docstring_describes_every_parameter(name):
    docstring = inspect.getdoc(API[name])
    assert docstring
    assert parameters_of(API[name]) - described_in(docstring) == set()
