"""From pixels to features. Scoring, training, extraction, enrolment and `explain` all come here."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from fplive.arrays import Array, Grey, Mask
from fplive.descriptors.banks import digest_of
from fplive.descriptors.base import Descriptor
from fplive.descriptors.networks.pooling import PooledNetwork
from fplive.descriptors.plugins import revisions
from fplive.descriptors.registry import is_plugin
from fplive.errors import CannotJudgeError, Cause
from fplive.liveness.features import TEXTURE, Features
from fplive.liveness.stages import (
    CorrectUnit,
    Describe,
    FindFingers,
    Measurement,
    Print,
    Reduce,
    Stage,
)
from fplive.parallel import keep_working_memory
from fplive.ridges.region import Region


@dataclass(frozen=True)
class Pipeline:
    stages: tuple[Stage, ...]

    def run(self, image: Grey) -> list[Print]:
        """A print for each finger, the widest first. Raises `CannotJudgeError`."""
        return self.resume(Print(image))

    def resume(self, start: Print) -> list[Print]:
        keep_working_memory()
        prints = [start]
        for stage in self.stages:
            prints = [result for each in prints for result in stage.apply(each)]
        return prints

    def features(self, image: Grey) -> Features:
        """Of an image that should hold one finger."""
        return self.run(image)[0].features

    def features_within(self, given: Print, mask: Mask) -> Features:
        """As if the finger had only this part of its mask. Raises `CannotJudgeError`."""
        finger = given.region
        features: Features = {}
        if not (part := finger.masked(mask)).cells[0].size:
            raise CannotJudgeError(Cause.NO_FINGER, "the region holds no pixel to describe")
        for stage in self.measurements:
            region = part
            if isinstance(stage, Describe):
                if stage.whole_frame:  # the glass stays, since the head has learnt from it
                    region = Region.whole(given.image)
                    region.mask[finger.box] = mask | ~finger.mask
                stage = replace(stage, whole_frame=False, halves=False)
            features |= stage.measure(Print(given.image, region))
        return features

    @property
    def reads_whole_frame(self) -> bool:
        return any(stage.whole_frame for stage in self.head_stages)

    @property
    def zoom(self) -> float:
        """From the given image to that of its prints."""
        return math.prod(s.zoom for s in self.stages if isinstance(s, Reduce | CorrectUnit))

    def corrected_by(self, correction: CorrectUnit) -> "Pipeline":
        """The correction comes just before the fingers are found."""
        place = self.stages.index(self.finding)
        return Pipeline((*self.stages[:place], correction, *self.stages[place:]))

    @property
    def finding(self) -> FindFingers:
        return next(stage for stage in self.stages if isinstance(stage, FindFingers))

    @property
    def preparations(self) -> tuple[Stage, ...]:
        return tuple(stage for stage in self.stages if not isinstance(stage, Measurement))

    @property
    def measurements(self) -> tuple[Measurement, ...]:
        return tuple(stage for stage in self.stages if isinstance(stage, Measurement))

    @property
    def head_stages(self) -> list[Describe]:
        return [s for s in self.stages if isinstance(s, Describe) and s.output != TEXTURE]

    @property
    def head_recipe(self) -> str:
        """Leaves out settings at their defaults, so a parameter added later changes nothing."""
        return ", ".join(
            f"{stage.channel} of the whole frame" if stage.whole_frame else str(stage.channel)
            for stage in self.head_stages
        )

    @property
    def head_filters(self) -> str:
        """A digest of the filters that the heads' descriptors use."""
        return digest_of(Pipeline(tuple(self.head_stages)).filters())

    @property
    def guard_stages(self) -> tuple[Measurement, ...]:
        return tuple(stage for stage in self.measurements if stage not in self.head_stages)

    @property
    def descriptors(self) -> list[Descriptor]:
        channels = (stage.channel for stage in self.stages if isinstance(stage, Describe))
        return [each for channel in channels for each in channel.descriptors]

    @property
    def networks(self) -> list[PooledNetwork]:
        return [each for each in self.descriptors if isinstance(each, PooledNetwork)]

    @property
    def plugins(self) -> list[Descriptor]:
        return [each for each in self.descriptors if is_plugin(type(each))]

    @cached_property
    def keys(self) -> list[str]:
        """For each measurement, text that is equal wherever its values are, whatever their name."""
        stages = (
            replace(s, output="", wedge=s.wedge * s.halves) if isinstance(s, Describe) else s
            for s in self.measurements
        )
        alone = (Pipeline((*self.preparations, stage)) for stage in stages)
        return [f"{each!r} {digest_of(each.filters())}{revisions(each.plugins)}" for each in alone]

    def filters(self) -> dict[str, Array]:
        return {name: bank for each in self.descriptors for name, bank in each.filters.items()}
