"""The guard: checks that decide whether a model can judge a print. Each class is a whole check."""

from fplive.detector.checks.alterations import Blurred, Compressed, Inverted, Shrunk
from fplive.detector.checks.base import Check
from fplive.detector.checks.sensor import SensorCheck
from fplive.detector.checks.traits import TRAITS

# What training gives a new model. The first check that objects gives the reason.
CHECKS: tuple[type[Check], ...] = (
    *TRAITS.values(),
    Inverted,
    Blurred,
    Compressed,
    Shrunk,
    SensorCheck,
)
