from functools import cache

import numpy as np
import pytest

from fplive.errors import SetupError
from fplive.matching.results import Template, make_template, match
from fplive.training.synthetic import synthetic_print


@cache
def template_of(finger, capture=1):
    return make_template(synthetic_print(finger, capture, True, (340, 300)))


def contents(pattern):
    parts = (pattern.spirals, pattern.descriptors, pattern.cells)
    arrays = [(a.dtype, a.shape, a.tobytes()) for part in parts for a in vars(part).values()]
    return arrays, pattern.origin, pattern.pitch, pattern.period, pattern.density


@pytest.mark.parametrize("finger", [1, 2, 3])
def test_a_template_comes_back_bit_for_bit(finger):
    template = template_of(finger)
    back = Template.from_bytes(template.to_bytes())
    assert contents(back.patterns[0]) == contents(template.patterns[0])
    assert match(back, template_of(1, 2)) == match(template, template_of(1, 2))


def test_a_refused_template_cannot_be_stored():
    with pytest.raises(SetupError, match=r"refused template.*no fingerprint"):
        make_template(np.full((300, 300), 255, np.uint8)).to_bytes()
