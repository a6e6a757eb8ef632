"""`liveness train`."""

from argparse import ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path

from fplive.cli.datasets import DATA_OPTIONS, open_dataset
from fplive.cli.options import DATA_HELP, OWN_MODELS, Parser, command_line, say, show, whole_number
from fplive.cli.roots import add_root_options, names_root, open_root
from fplive.cli.workers import workers
from fplive.datasets.editions import Sensor
from fplive.datasets.labelled import Dataset
from fplive.descriptors.banks import Banks
from fplive.descriptors.registry import DEFAULT_SPEC, DESCRIPTORS
from fplive.errors import SetupError
from fplive.evaluation.audit import training_audit
from fplive.evaluation.audit_report import audit_lines
from fplive.evaluation.findings import UNGROUPED, material_findings
from fplive.evaluation.overlap import duplicate_notes
from fplive.evaluation.scored import Scored
from fplive.evaluation.tables import table
from fplive.files.places import name_of
from fplive.images.loading import from_anywhere
from fplive.liveness.bundle import UNNAMED_SENSOR
from fplive.liveness.scorers.thresholds import Target
from fplive.liveness.store import Store, save_into
from fplive.parallel import progress, threads
from fplive.training.job import Job, build_bundle
from fplive.training.recipe import LiveOnlyRecipe, Recipe
from fplive.training.trainer import Trained


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
    add(
        "--dataset",
        type=whole_number(0),
        metavar="N",
        help="the dataset number that will select this sensor's bundle",
    )
    add("--sensor", metavar="NAME", help="the sensor's name, which the bundle's card records")
    add(
        "--source",
        metavar="TEXT",
        help="where the data came from, which the card records (default: DATA's name)",
    )
    add(
        "--descriptor",
        default=DEFAULT_SPEC,
        metavar="SPEC",
        help=f"the descriptor to train with: one of {', '.join(DESCRIPTORS)}, a plug-in, or a "
        "fusion such as lbp+lpq (default: %(default)s)",
    )
    add(
        "--models",
        type=Path,
        default=OWN_MODELS,
        metavar="DIR",
        help="the folder to write the bundle into (default: %(default)s)",
    )
    add(
        "--calibrate-on",
        type=Path,
        metavar="DATA",
        help="set the thresholds and measure the errors on this held-out dataset, which your own "
        "network has not learnt from",
    )
    add("--force", action="store_true", help="replace the dataset's bundle if there is one")
    add("--live-only", action="store_true", help="train from the live prints alone")
    add_root_options(parser)
    add(
        "--user-specific",
        action="store_true",
        help="train a bundle that compares each print with its enrolled finger",
    )
    target = parser.add_mutually_exclusive_group().add_argument
    target(
        "--target-ferrlive",
        type=_share,
        metavar="PERCENT",
        help="set the threshold so that this percentage of live prints is rejected",
    )
    target(
        "--target-ferrfake",
        type=_share,
        metavar="PERCENT",
        help="set the threshold so that this percentage of fakes is accepted",
    )
    parser.add_shared(
        "--whole-frame", "--filters", "--seed", "--jobs", "--scheduler", *DATA_OPTIONS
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
    edition, sensors = names_root(options), _sensors(options)
    store, waiting = Store.open(options.models), []
    for sensor in sensors:
        if sensor.empty_fake_folder and not options.live_only:
            raise SetupError(
                f"{sensor.empty_fake_folder} holds no images; put the sensor's fakes there or, to "
                "train it live-only, remove the folder or add --skip FOLDER"
            )
        data = open_dataset(sensor.folder, options)
        own = job.without_fakes() if sensor.live_only else job
        own.recipe.require_enough(data.items, f"are in {sensor.folder}")
        digest = own.digest(data.items, options.edition, options.source) if edition else None
        earlier = store.holding(sensor.number, job.user_specific)
        if digest and earlier and store.cards[earlier].job == digest:
            show([f"Dataset {sensor.number}, {sensor.name}: {earlier} is up to date."])
        else:
            store.place_for(sensor.number, job.user_specific, force=options.force)
            waiting.append((sensor, data, own, digest))
    items = [item for _, data, _, _ in waiting for item in data.items]
    with workers(options, len(items), items) as on_workers:
        for sensor, data, own, digest in waiting:
            if edition:
                how = ", which has no fakes, so it is trained live-only" if sensor.live_only else ""
                show(["", f"Dataset {sensor.number}, {sensor.name}{how}"])
            trained = _trained(replace(own, workers=on_workers), data, options)
            source = options.source or name_of(data.source)
            bundle = build_bundle(trained, sensor.number, sensor.name, source)
            card = replace(bundle.card, edition=options.edition, job=digest)
            path = save_into(options.models, replace(bundle, card=card), force=options.force)
            show([f"Wrote {path}." if edition else f"Wrote {path}. Score with it:"])
    commands = _scoring_commands(sensors[0].number, options)
    show(["", "Score with them:", *commands] if edition else commands)
    if edition:
        models = command_line(f"MODELS={options.models}").removeprefix("liveness ")
        show(["Build the entry, with your participant number:", f"  make exe XYZ=042 {models}"])


def _sensors(options: Namespace) -> list[Sensor]:
    if not names_root(options):
        if options.dataset is None:
            raise SetupError(
                "give --dataset N for one sensor, or --edition YEAR for a folder of them"
            )
        return [Sensor(options.dataset, options.sensor or UNNAMED_SENSOR, options.data)]
    if options.dataset is not None or options.sensor:
        raise SetupError(
            "--dataset and --sensor are for one sensor; number several with --map FOLDER=N"
        )
    if options.calibrate_on:
        raise SetupError("--calibrate-on is for one sensor; train each with --dataset N")
    return open_root(options.data, options, "train").sensors


def _trained(job: Job, data: Dataset, options: Namespace) -> Trained:
    """Also tells the user how it went."""
    apart = open_dataset(options.calibrate_on, options).items if options.calibrate_on else None
    trained = job.run(data.items, apart)
    for samples in trained.all_samples:
        say(*(f"{item.name} is left out: {error}" for item, error in samples.left_out))
        say(*duplicate_notes(samples.digests))
    held_out = Scored.of(trained.out_of_fold())
    lines = _summary(trained, held_out)
    on_workers = job.workers or threads(options.jobs)
    fakes = [item for item in apart or data.items if not item.live]
    if not held_out.live.all():
        here = threads(options.jobs) if options.scheduler else on_workers  # paths may be relative
        lines += audit_lines(training_audit(trained, here))
    elif fakes and not job.user_specific:
        paths = [from_anywhere(item.path) for item in fakes]
        results = progress(on_workers(trained.model.score, paths, 1), len(fakes), "checking")
        missed = Scored.of(zip(fakes, results, strict=True)).estimates()["strict_ferrfake"]
        lines.append(
            "The real fakes played no part in training, and serve as a check. The model fails to "
            f"call {missed.counts_text()} fake, which is {missed.value:.1f}% (95% interval "
            f"{missed.interval_text()})."
        )
    show(lines)
    return trained


def _scoring_commands(number: int, options: Namespace) -> list[str]:
    models, enrolment = ("--models", options.models), "fingers.gallery"
    if not options.user_specific:
        return [f"  {command_line(number, 'list.txt', 'scores.txt', *models)}"]
    return [
        f"  {command_line('gallery', 'add', enrolment, 'live.csv', '--dataset', number, *models)}",
        f"  {command_line(number, 'probes.csv', 'scores.txt', '--enrolment', enrolment, *models)}",
    ]


def _summary(trained: Trained, held_out: Scored) -> list[str]:
    figures = held_out.estimates()
    names = {
        "strict_ace": "strict ACE",
        "ace": "ACE",
        "ferrlive": "Ferrlive",
        "ferrfake": "Ferrfake",
        "eer": "EER",
    }
    if held_out.live.all():
        names = {"strict_ferrlive": "live not accepted"}
    refused = ", ".join(
        f"{kind} {rate.value:.1f}% ({rate})" for kind, rate in held_out.refusals().items()
    )
    hinged = [head for head in trained.model.classifier.heads if not head.least_squares]
    penalties = "".join(f", with C = {head.c_choices[0]:g}" for head in hinged)
    how = "measured on the held-out data" if trained.calibration else "cross-validated"
    lines = [
        f"The recipe is {trained.recipe}{penalties}.",
        f"The ridges lie {trained.recipe.ridge_period:.1f} pixels apart, so every size is scaled "
        f"by {trained.recipe.sensor_scale:g}.",
        f"These errors are {how} in {len(trained.fold_models)} folds, in percent with 95% "
        "intervals:",
        *table(
            (label, str(figures[key]), figures[key].counts_text()) for key, label in names.items()
        ),
    ]
    if not trained.folds.grouped:
        lines.append(UNGROUPED)
    lines += material_findings(held_out)
    return [*lines, f"Of the held-out prints, these get no score: {refused}.", *trained.notes]
