"""`liveness train`."""

from argparse import ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path

from fplive.cli.datasets import open_dataset
from fplive.cli.options import DATA_HELP, OWN_MODELS, Parser, command_line, say, show, whole_number
from fplive.cli.roots import add_root_options, names_root, open_root
from fplive.cli.training_summary import fake_check_line, training_lines
from fplive.cli.workers import workers
from fplive.datasets.labelled import Dataset
from fplive.descriptors.banks import Banks
from fplive.descriptors.registry import DEFAULT_SPEC, DESCRIPTORS
from fplive.errors import SetupError
from fplive.evaluation.audit import training_audit
from fplive.evaluation.audit_report import audit_lines
from fplive.evaluation.overlap import duplicate_notes
from fplive.evaluation.scored import Scored
from fplive.files.places import name_of
from fplive.images.loading import from_anywhere
from fplive.liveness.bundle import UNNAMED_SENSOR, Bundle
from fplive.liveness.scorers.thresholds import Target
from fplive.liveness.store import Store, save_into
from fplive.parallel import progress, threads
from fplive.training.job import Job, build_bundle
from fplive.training.recipe import LiveOnlyRecipe, Recipe


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
    add(
        "--dataset",
        type=whole_number(0),
        metavar="N",
        help="the number that selects this sensor",
    )
    add("--sensor", metavar="NAME", help="for the bundle's card")
    add(
        "--source",
        metavar="TEXT",
        help="where the data came from, for the card (default: DATA's name)",
    )
    add(
        "--descriptor",
        default=DEFAULT_SPEC,
        metavar="SPEC",
        help=f"one of {', '.join(DESCRIPTORS)}, a plug-in, or a fusion such as lbp+lpq "
        "(default: %(default)s)",
    )
    add(
        "--models",
        type=Path,
        default=OWN_MODELS,
        metavar="DIR",
        help="where the bundle goes (default: %(default)s)",
    )
    add(
        "--calibrate-on",
        type=Path,
        metavar="DATA",
        help="take the thresholds and the errors from prints that your network has not seen",
    )
    add("--force", action="store_true", help="replace the dataset's bundle")
    add("--live-only", action="store_true", help="train from the live prints alone")
    add_root_options(parser)
    add("--user-specific", action="store_true", help="train for enrolled fingers")
    target = parser.add_mutually_exclusive_group().add_argument
    target(
        "--target-ferrlive",
        type=_share,
        metavar="PERCENT",
        help="put 50 where this many live prints are rejected",
    )
    target(
        "--target-ferrfake",
        type=_share,
        metavar="PERCENT",
        help="put 50 where this many fakes are accepted",
    )
    parser.add_shared(
        "--whole-frame",
        "--filters",
        "--seed",
        "--jobs",
        "--scheduler",
        "--encoding",
        "--paths-from",
        "--skip",
    )


def _share(text: str) -> float:
    number = text.removesuffix("%").replace(",", ".")
    if not (number.replace(".", "", 1).isdecimal() and float(number) <= 50):
        raise ArgumentTypeError(f"{text!r} is not a percentage from 0 to 50")
    return float(number) / 100


def run(options: Namespace) -> None:
    kind = LiveOnlyRecipe if options.live_only else Recipe
    recipe = kind.parse(options.descriptor, options.whole_frame, Banks(options.filters))
    recipe = replace(recipe, target=Target(options.target_ferrlive, options.target_ferrfake))
    job = Job(recipe, options.seed, options.jobs, options.user_specific)
    if names_root(options):
        _train_root(job, options)
    elif options.dataset is not None:
        _train_one(job, options)
    else:
        raise SetupError("give --dataset N for one sensor, or --edition YEAR for a folder of them")


def _train_one(job: Job, options: Namespace) -> None:
    data = open_dataset(options.data, options)
    job.recipe.require_enough(data.items, f"are in {options.data}")
    Store.open(options.models).place_for(options.dataset, job.user_specific, force=options.force)
    with workers(options, len(data.items), data.items) as on_workers:
        job = replace(job, workers=on_workers)
        bundle = _trained(job, data, options.dataset, options.sensor or UNNAMED_SENSOR, options)
    path = save_into(options.models, bundle, force=options.force)
    show([f"Wrote {path}. Score with it:", *_scoring_commands(options.dataset, options)])


def _train_root(job: Job, options: Namespace) -> None:
    if options.dataset is not None or options.sensor:
        raise SetupError("--dataset and --sensor are for one sensor; --map numbers those of a root")
    if options.calibrate_on:
        raise SetupError("--calibrate-on is for one sensor; train each with --dataset N")
    root, store, waiting = open_root(options.data, options, "train"), Store.open(options.models), []
    for sensor in root.sensors:
        if sensor.empty_fake_folder and not options.live_only:
            raise SetupError(
                f"{sensor.empty_fake_folder} holds no images; put the sensor's fakes there or, to "
                "train it live-only, remove the folder or add --skip FOLDER"
            )
        data = open_dataset(sensor.folder, options)
        own = job.without_fakes() if sensor.live_only else job
        own.recipe.require_enough(data.items, f"are in {sensor.folder}")
        digest = own.digest(data.items, options.edition, options.source)
        earlier = store.holding(sensor.number, job.user_specific)
        if earlier and store.cards[earlier].job == digest:
            show([f"Dataset {sensor.number}, {sensor.name}: {earlier} is up to date."])
        else:
            store.place_for(sensor.number, job.user_specific, force=options.force)
            waiting.append((sensor, data, own, digest))
    items = [item for _, data, _, _ in waiting for item in data.items]
    with workers(options, len(items), items) as on_workers:
        for sensor, data, own, digest in waiting:
            how = ", which has no fakes, so it is trained live-only" if sensor.live_only else ""
            show(["", f"Dataset {sensor.number}, {sensor.name}{how}"])
            bundle = _trained(
                replace(own, workers=on_workers), data, sensor.number, sensor.name, options
            )
            card = replace(bundle.card, edition=options.edition, job=digest)
            path = save_into(options.models, replace(bundle, card=card), force=options.force)
            show([f"Wrote {path}."])
    show(["", "Score with them:", *_scoring_commands(root.sensors[0].number, options)])
    models = command_line(f"MODELS={options.models}").removeprefix("liveness ")
    show(["Build the entry, with your participant number:", f"  make exe XYZ=042 {models}"])


def _trained(job: Job, data: Dataset, number: int, sensor: str, options: Namespace) -> Bundle:
    """Also tells the user how it went."""
    apart = open_dataset(options.calibrate_on, options).items if options.calibrate_on else None
    trained = job.run(data.items, apart)
    for samples in trained.all_samples:
        say(*(f"left out {item.name}: {error}" for item, error in samples.left_out))
        say(*duplicate_notes(samples.digests))
    held_out = Scored.of(trained.out_of_fold())
    lines = training_lines(trained, held_out, held_out.estimates())
    on_workers = job.workers or threads(options.jobs)
    if not held_out.live.all():
        here = threads(options.jobs) if options.scheduler else on_workers  # paths may be relative
        lines += audit_lines(training_audit(trained, here))
    elif (
        fakes := [item for item in apart or data.items if not item.live]
    ) and not job.user_specific:
        paths = [from_anywhere(item.path) for item in fakes]
        results = progress(on_workers(trained.model.score, paths, 1), len(fakes), "checking")
        lines.append(fake_check_line(Scored.of(zip(fakes, results, strict=True))))
    show(lines)
    return build_bundle(trained, number, sensor, options.source or name_of(data.source))


def _scoring_commands(number: int, options: Namespace) -> list[str]:
    models, enrolment = ("--models", options.models), "fingers.gallery"
    if not options.user_specific:
        return [f"  {command_line(number, 'list.txt', 'scores.txt', *models)}"]
    return [
        f"  {command_line('gallery', 'add', enrolment, 'live.csv', '--dataset', number, *models)}",
        f"  {command_line(number, 'probes.csv', 'scores.txt', '--enrolment', enrolment, *models)}",
    ]
