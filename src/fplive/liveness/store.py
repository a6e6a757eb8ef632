"""A folder of bundles. A bundle's card gives its dataset number; its file name does not."""

import operator
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias, TypeVar

from fplive.errors import SetupError
from fplive.files.output_types import BUNDLE
from fplive.files.outputs import Output, check_outputs, locked
from fplive.files.places import PACKAGE, shipped
from fplive.liveness.bundle import SUFFIX, Bundle, Card, load_bundle, read_card, save_bundle

BundleName: TypeAlias = int | str | os.PathLike[str]  # a dataset number, or a bundle's own path
T = TypeVar("T")


@dataclass(frozen=True)
class Store:
    folder: Path
    cards: dict[Path, Card]
    damaged: dict[Path, SetupError]

    @classmethod
    def open(cls, folder: Path | None = None) -> "Store":
        """Reads every bundle's card; by default, of those that ship."""
        store = cls(folder or shipped("models"), {}, {})
        store.cards.update(store._each(read_card, sorted(store.folder.glob(f"[!.]*{SUFFIX}"))))
        return store

    @cached_property
    def bundles(self) -> dict[Path, Bundle]:
        """Loads and test-runs them all. Those that fail join `damaged`."""
        return dict(self._each(load_bundle, self.cards))

    def _each(self, read: Callable[[Path], T], paths: Iterable[Path]) -> Iterator[tuple[Path, T]]:
        for path in paths:
            try:
                yield path, read(path)
            except SetupError as error:
                self.damaged[path] = error

    def holding(self, dataset: int, user_specific: bool) -> Path | None:
        wanted = dataset, user_specific
        paths = [p for p, c in self.cards.items() if (c.dataset, c.user_specific) == wanted]
        if len(paths) > 1:
            names = " and ".join(path.name for path in paths)
            raise SetupError(f"{names} in {self.folder} are both for dataset {dataset}; keep one")
        return paths[0] if paths else None

    def find(self, dataset: int, user_specific: bool = False) -> Bundle:
        if path := self.holding(dataset, user_specific):
            return load_bundle(path)
        if self.damaged:
            raise next(iter(self.damaged.values()))
        others = [f"{card.dataset} ({card.title})" for card in self.cards.values()]
        sort, option = ("user-specific ", " --user-specific") if user_specific else ("", "")
        place = "among those that ship" if self.folder == shipped("models") else f"in {self.folder}"
        raise SetupError(
            f"no {sort}bundle for dataset {dataset} {place}, which has "
            f"{', '.join(others) or 'none'}; train one with "
            f"`liveness train DATA --dataset {dataset}"
            f"{option} --models DIR`, and name that `--models DIR` here"
        )

    def verify(self) -> None:
        """Raises unless there are bundles, all whole, and no two for one dataset."""
        bundles = self.bundles
        if self.damaged:
            raise next(iter(self.damaged.values()))
        if not bundles:
            raise SetupError(f"{self.folder} holds no bundle; make one with `liveness train`")
        for card in self.cards.values():
            self.holding(card.dataset, card.user_specific)

    def place_for(self, dataset: int, user_specific: bool, *, force: bool) -> Path:
        """Where a new bundle goes. Refuses before any training if it cannot go there."""
        if self.folder.resolve().is_relative_to(PACKAGE):
            raise SetupError(
                f"{self.folder} is inside the installed package; name another --models"
            )
        name = f"dataset-{dataset}{'-user-specific' if user_specific else ''}{SUFFIX}"
        earlier = self.holding(dataset, user_specific)
        path = earlier or self.folder / name
        if path != earlier and path in self.cards:
            raise SetupError(f"{path} holds {self.cards[path]}; rename it first")
        if path.exists() and not force:
            raise SetupError(f"{path} already exists; add --force to replace it")
        check_outputs(Output(path, BUNDLE), folder=self.folder)
        return path


def open_bundle(
    dataset: BundleName, models: str | os.PathLike[str] | None, *, user_specific: bool
) -> tuple[Bundle, list[Path]]:
    """The bundle, and the files that were read to find it."""
    if isinstance(dataset, os.PathLike) or (isinstance(dataset, str) and not dataset.isdecimal()):
        if models is not None:
            raise TypeError("give a bundle's path, or a dataset number and a folder, not both")
        bundle = load_bundle(Path(dataset))
        if bundle.card.user_specific != user_specific:
            wanted = "needs an" if bundle.card.user_specific else "takes no"
            raise SetupError(f"{os.fspath(dataset)} holds {bundle.card}, which {wanted} enrolment")
        return bundle, [Path(dataset)]
    number = int(dataset) if isinstance(dataset, str) else operator.index(dataset)
    store = Store.open(Path(models) if models else None)
    return store.find(number, user_specific), list(store.cards)


def save_into(folder: Path, bundle: Bundle, *, force: bool) -> Path:
    """Looks at the folder afresh, since another run may have finished meanwhile."""
    with locked(folder):
        card = bundle.card
        path = Store.open(folder).place_for(card.dataset, card.user_specific, force=force)
        save_bundle(bundle, path)
    return path


def number_in_name(path: Path) -> int | None:
    named = re.match(r"dataset[-_ ]?(\d+)", path.name, re.IGNORECASE)
    return int(named[1]) if named else None


def save_checked(bundle: Bundle, path: Path) -> None:
    """Raises `SetupError` unless the file is new, or holds a bundle for the same dataset."""
    check_outputs(Output(path, BUNDLE))
    card = bundle.card
    if number_in_name(path) not in (None, card.dataset):
        raise SetupError(f"{path} would hold dataset {card.dataset}; name another file or dataset")
    earlier = None
    with suppress(SetupError):  # it is absent or damaged
        earlier = read_card(path)
    if earlier and (earlier.dataset, earlier.user_specific) != (card.dataset, card.user_specific):
        raise SetupError(f"{path} would be lost: it holds {earlier}; name another file")
    save_bundle(bundle, path)
