"""Fakes by their material, for the reports that set several results side by side."""

from collections.abc import Mapping

from fplive.datasets.labelled import UNSTATED
from fplive.evaluation.scored import Outcomes, Scored
from fplive.evaluation.tables import Cell, Table


def named_materials(scored: Scored) -> dict[str, Outcomes]:
    """The worst first. Empty where no fake names its material."""
    materials = scored.materials()
    return {} if set(materials) == {UNSTATED} else materials


def materials_table(
    labels: tuple[str, str], results: Mapping[tuple[str, str], Scored], data: str, digits: int = 1
) -> Table:
    """A column for each material. `labels` head the two parts of the results' keys."""
    found = {key: each for key, scored in results.items() if (each := named_materials(scored))}
    materials = sorted(set().union(*found.values()))
    rows: list[list[Cell]] = [
        [*key, *(each[name].errors.value if name in each else None for name in materials)]
        for key, each in found.items()
    ]
    title = "Fakes not detected, by material, in percent"
    return Table("materials", title, data, (*labels, *materials), rows, digits)
