import gc

from fplive import Detector
from fplive.ridges.region import Region


def test_a_scored_print_is_freed_without_the_garbage_collector(live):
    def regions():
        return sum(type(each) is Region for each in gc.get_objects())

    detector = Detector(1)
    gc.collect()
    gc.disable()
    try:
        before = regions()
        assert detector.score(live).margin is not None
        assert regions() == before
    finally:
        gc.enable()
