"""`liveness study`."""

from argparse import Namespace
from pathlib import Path

from fplive.cli.datasets import DATA_OPTIONS, open_dataset
from fplive.cli.exports import EXPORT_OPTIONS, ReportWriter, data_title
from fplive.cli.options import DATA_HELP, Parser, say
from fplive.datasets.labelled import Dataset
from fplive.descriptors.channel import require_one_channel
from fplive.evaluation.comparison import distinct_recipes
from fplive.evaluation.studies import Population, run_study
from fplive.evaluation.study_report import STUDY_TABLES, plot_name, study_report
from fplive.files.output_types import STUDY
from fplive.training.samples import Sampler

THESIS_SPECS = ("lbp", "rilpq", "bsif")


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
    add(
        "--test",
        type=Path,
        metavar="DATA",
        help="the dataset of other fingers on which the shift study is tested (default: a random "
        "half of DATA's fingers)",
    )
    add(
        "--descriptor",
        nargs="+",
        action="extend",
        metavar="SPEC",
        help=f"the descriptors to study (default: {' '.join(THESIS_SPECS)})",
    )
    parser.add_json(STUDY)
    parser.add_shared(
        "--whole-frame", "--filters", *EXPORT_OPTIONS, "--seed", "--jobs", *DATA_OPTIONS
    )


def run(options: Namespace) -> None:
    specs = options.descriptor or THESIS_SPECS
    recipes = distinct_recipes(specs, [options.whole_frame], options.filters)
    for recipe in recipes:
        require_one_channel(recipe.spec())
    writer = ReportWriter(options, STUDY_TABLES, [plot_name(recipe.spec()) for recipe in recipes])
    data = open_dataset(options.data, options, *writer.outputs)
    test = open_dataset(options.test, options, *writer.outputs) if options.test else None
    writer.check()
    studies = {}
    for recipe in recipes:
        sampler = Sampler(recipe.measured_on(data.items), jobs=options.jobs)
        users, probes = _population(sampler, data), _population(sampler, test) if test else None
        studies[recipe.spec()] = run_study(sampler.recipe.only_head(), users, probes, options.seed)
    writer.write(study_report(studies, data_title(options.data, options.test)))


def _population(sampler: Sampler, dataset: Dataset) -> Population:
    samples = sampler.read(dataset.items, augment=False)
    say(*(f"{item.name} is left out: {error}" for item, error in samples.left_out))
    return Population.of(samples.usable)
