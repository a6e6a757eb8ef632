"""The public way to describe images without scoring them."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from fplive.arrays import Floats
from fplive.descriptors.banks import Banks
from fplive.descriptors.recipe import DEFAULT_SPEC, Channel, Recipe
from fplive.errors import CannotJudgeError
from fplive.inputs.images import Source, load_grey, require_many
from fplive.parallel import ordered_map


def extract(
    images: Iterable[Source],
    descriptor: str = DEFAULT_SPEC,
    *,
    whole_frame: bool = False,
    filters: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
) -> Iterator[Floats | CannotJudgeError]:
    """Yields each image's (rows, length) features in order, or the error that says why not."""
    require_many(images)
    recipe = Recipe.parse(descriptor, whole_frame, Banks(Path(filters) if filters else None))
    return describe_all(recipe, images, jobs)


def describe_all(
    recipe: Recipe, images: Iterable[Source], jobs: int | None
) -> Iterator[Floats | CannotJudgeError]:
    return ordered_map(partial(_describe, recipe, recipe.only_channel()), images, jobs)


def _describe(recipe: Recipe, channel: Channel, source: Source) -> Floats | CannotJudgeError:
    try:
        return channel.describe(recipe.region(load_grey(source)))
    except CannotJudgeError as error:
        return error.bare()
