"""`liveness study`."""

import re
from argparse import Namespace
from pathlib import Path

from fplive.cli.datasets import open_dataset
from fplive.cli.exports import EXPORT_OPTIONS, Exports, data_title
from fplive.cli.options import DATA_HELP, Parser, say, show
from fplive.datasets.labelled import Dataset
from fplive.descriptors.banks import Banks
from fplive.descriptors.channel import require_one_channel
from fplive.evaluation.comparison_tables import (
    STUDY_TABLES,
    study_lines,
    study_record,
    study_tables,
)
from fplive.evaluation.studies import Population, run_study
from fplive.evaluation.study_plots import study_plot
from fplive.files.output_types import STUDY
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler

THESIS_SPECS = ("lbp", "rilpq", "bsif")


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
    add(
        "--test",
        type=Path,
        metavar="DATA",
        help="other users for the shift study (default: a random half)",
    )
    add(
        "--descriptor",
        nargs="+",
        action="extend",
        metavar="SPEC",
        help=f"default: {' '.join(THESIS_SPECS)}",
    )
    parser.add_json(STUDY)
    parser.add_shared(
        "--whole-frame",
        "--filters",
        *EXPORT_OPTIONS,
        "--seed",
        "--jobs",
        "--encoding",
        "--paths-from",
        "--skip",
    )


def run(options: Namespace) -> None:
    banks = Banks(options.filters)
    recipes = [
        Recipe.parse(spec, options.whole_frame, banks)
        for spec in options.descriptor or THESIS_SPECS
    ]
    for recipe in recipes:
        require_one_channel(recipe.spec())
    plots = {r.spec(): f"study-{re.sub('[:=]', '-', r.spec())}" for r in recipes}
    exports = Exports(options, STUDY_TABLES, plots.values())
    outputs = options.json, *exports.outputs
    data = open_dataset(options.data, options, *outputs)
    test = open_dataset(options.test, options, *outputs) if options.test else None
    exports.check(options.json)
    title = data_title(options.data, options.test)
    studies = {}
    for recipe in recipes:
        sampler, spec = Sampler(recipe.measured_on(data.items), jobs=options.jobs), recipe.spec()
        users, probes = _population(sampler, data), _population(sampler, test) if test else None
        studies[spec] = run_study(sampler.recipe.only_head(), users, probes, options.seed)
        show(study_lines(spec, studies[spec]))
        if options.plots:
            exports.add_plot(plots[spec], study_plot(spec, studies[spec], title))
    exports.add_tables(study_tables(studies, title))
    if options.json:
        exports.add(options.json, study_record(studies))
    exports.save()


def _population(sampler: Sampler, dataset: Dataset) -> Population:
    samples = sampler.read(dataset.items, augment=False)
    say(*(f"left out {item.name}: {error}" for item, error in samples.left_out))
    return Population.of(samples.usable)
