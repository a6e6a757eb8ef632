"""Models from live prints alone, and bundles that are fitted to another unit."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import BIOMETRIKA, SHARED, SMALL, liveness, needs_shared, refusal
from PIL import Image

from fplive import Detector, SetupError
from fplive.datasets.labelled import labelled_items, read_dataset
from fplive.images.loading import load_grey
from fplive.liveness.scorers.examples import Examples, HeldOut
from fplive.liveness.scorers.thresholds import LiveShare
from fplive.liveness.store import Store
from fplive.ridges.imaging import blurred, to_grey
from fplive.training.adapting import adapt
from fplive.training.augmentations import SIMULATIONS, Original
from fplive.training.job import Job
from fplive.training.recipe import LiveOnlyRecipe
from fplive.training.synthetic import synthetic_print, write_dataset

LIVE_ONLY = LiveOnlyRecipe.parse("steered")


def softer(image):
    return to_grey(blurred(image.astype(np.float32), 0.65))


@pytest.fixture(scope="module")
def full_frames(tmp_path_factory):
    """Twenty fingers that are large enough to match, and to show their ridge period."""
    folder = tmp_path_factory.mktemp("full")
    write_dataset(folder, range(101, 121), captures=1)
    return folder


def test_a_live_only_bundle_speaks_every_form_and_admits_what_it_lacks(
    tmp_path, full_frames, live, fake
):
    shutil.copytree(full_frames / "Live", tmp_path / "data" / "Live")
    arguments = "train", "data", "--dataset", 5
    assert "20 live and 0 fake are in data; --live-only" in refusal(*arguments, cwd=tmp_path)
    assert "needs real fakes" in refusal(
        *arguments, "--live-only", "--target-ferrfake", 1, cwd=tmp_path
    )
    summary = liveness(*arguments, "--live-only", "--target-ferrlive", 2, cwd=tmp_path).stdout
    card = liveness("models", "--models", "my-models", cwd=tmp_path).stdout
    for text in (summary, card):
        assert "has met no real fake" in text
        assert re.search(r"simulated fakes that it had not met pass \(grainy \d+%, faint", text)
        assert 'target is to reject 2% of new live prints, and "live not accepted" is what' in text
        assert re.search(r"live not accepted +\d", text)
        assert not re.search("Ferrfake|ACE|EER", text)
    detector = Detector(5, tmp_path / "my-models")
    assert len(detector.score(live).embedding) == 16
    assert [bool(detector.verify(live, probe)) for probe in (live, fake)] == [True, False]


def test_real_fakes_only_check_a_live_only_model(tmp_path, twenty_fingers):
    options = "--dataset", 1, "--live-only", "--descriptor", "lbp"
    summary = liveness("train", twenty_fingers, *options, cwd=tmp_path).stdout
    assert re.search(r"played no part.* \d+ of 40", summary)
    assert Store.open(tmp_path / "my-models").find(1).card.fake_images == 0


def test_few_people_make_a_live_only_threshold_stricter_and_never_more_lenient():
    margins, live = np.random.default_rng(0).normal(size=(4000, 1)), np.ones(4000, bool)

    def rejected(people):
        examples = Examples((), live, np.arange(4000) % people, np.zeros(4000, int))
        held_out = HeldOut(examples, lambda _: margins, ~live)
        return np.mean(margins < LiveShare(0.05, cautious=True).place(margins, held_out).threshold)

    assert 0.045 < rejected(1000) < rejected(20) < rejected(5) < 0.15


def test_a_live_only_model_that_passes_most_simulated_fakes_is_not_written(tmp_path):
    """Its "live" prints hold such fakes, so nothing seems unlike live skin."""
    (tmp_path / "data" / "Live").mkdir(parents=True)
    rng, spoilers = np.random.default_rng(0), list(SIMULATIONS.values())
    for finger, capture in np.ndindex(20, 2):
        image = synthetic_print(finger, capture, True, SMALL)
        for spoil in rng.choice(spoilers, 2):
            image = spoil(Original(image), rng)
        Image.fromarray(image).save(tmp_path / "data" / "Live" / f"{finger}_{capture}.png")
    run = liveness("train", "data", "--dataset", 2, "--live-only", cwd=tmp_path, status=2)
    assert "no safe model without fakes" in run.stderr
    assert not list(tmp_path.glob("my-models/*.fplive"))


def test_a_fine_sensor_is_judged_at_the_reference_period(full_frames, live, fake):
    def fine(path):
        return load_grey(path).repeat(2, 0).repeat(2, 1)

    items = [item for item in read_dataset(full_frames).items if item.live]
    enlarged = labelled_items([fine(i.path) for i in items], True, [i.finger for i in items])
    model = Job(LIVE_ONLY).run(enlarged).model
    assert model.pipeline.zoom == 0.5
    assert model.pipeline.features(fine(live))["texture"].shape == (1, 1440)
    assert [bool(model.score(fine(each))) for each in (live, fake)] == [True, False]


def test_one_persons_fingers_give_a_model_that_still_stops_fakes(twenty_fingers, small_fake):
    items = [replace(item, subject="me") for item in read_dataset(twenty_fingers).items]
    trained = Job(LIVE_ONLY).run(items)
    fingers = np.array([sample.item.finger for sample in trained.samples.usable])
    assert not any(set(fingers[held]) & set(fingers[~held]) for held in trained.folds.held_out)
    assert "the folds hold out fingers" in trained.notes[0]
    assert "fewer than 20 people (only 1)" in trained.notes[4]
    assert 0 <= trained.model.score(small_fake).degree < 50


def test_groups_that_are_people_do_not_hide_their_fingers():
    paths = [f"{person}_{finger}_1.png" for person, finger in np.ndindex(4, 5)]
    items = labelled_items(paths, True, [path[0] for path in paths])
    assert (len({i.group for i in items}), len({i.finger for i in items})) == (4, 20)


def test_copies_of_one_print_are_not_enough(small_live):
    with pytest.raises(SetupError, match="of only 1 finger are usable and different"):
        Job(LIVE_ONLY).run(labelled_items([small_live] * 20, True, range(20)))


@pytest.mark.parametrize(
    "name", ["{finger}_{capture}", "scan{number}", "{number}", "IMG_{number:04}"]
)
def test_five_fingers_give_no_live_only_model(tmp_path, name):
    (tmp_path / "data" / "Live").mkdir(parents=True)
    for number, (finger, capture) in enumerate(np.ndindex(5, 5)):
        stem = name.format(finger=finger, capture=capture, number=number)
        image = Image.fromarray(synthetic_print(finger, capture, True, SMALL))
        image.save(tmp_path / "data" / "Live" / f"{stem}.png")
    said = refusal("train", "data", "--dataset", 2, "--live-only", cwd=tmp_path)
    assert "capture 15 more fingers" in said
    assert not (tmp_path / "my-models").exists()


@pytest.fixture
def unit(tmp_path):
    """Five fingers on a softer unit, and two fakes."""
    for label, count in (("Live", 15), ("Fake", 2)):
        (tmp_path / "unit" / label).mkdir(parents=True)
        for finger, capture in list(np.ndindex(5, 3))[:count]:
            image = softer(synthetic_print(40 + finger, capture, label == "Live"))
            Image.fromarray(image).save(tmp_path / "unit" / label / f"{finger}_{capture}.png")
    return tmp_path / "unit"


def test_adapting_corrects_the_images_and_still_stops_fakes(tmp_path, models, unit):
    run = liveness("adapt", 1, unit, "--from", models, cwd=tmp_path)
    before, after = map(int, re.findall(r"\((\d+) of 15\)", run.stdout))
    assert after <= 2 < 8 <= before
    assert re.search(r"fakes not called fake .* \(0 of 2\)\n", run.stdout)
    bundle = Store.open(tmp_path / "my-models").find(1)
    assert "its parent is dataset 1, Drawn, trained on 30 live" in str(bundle.card)
    assert bundle.model.pipeline.stages[1].fine > 0.2
    probes = [softer(synthetic_print(60, 1, live)) for live in (True, False)]
    assert [bundle.model.score(each).degree // 50 for each in probes] == [1, 0]
    assert "add --force" in refusal("adapt", 1, unit, "--from", models, cwd=tmp_path)
    assert "replace its parent" in refusal("adapt", 1, unit, "--from", "my-models", cwd=tmp_path)
    with pytest.raises(SetupError, match="itself adapted"):
        adapt(1, [], models=tmp_path / "my-models")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (
            lambda images, fingers: (images[:14], fingers[:14]),
            "15 different live prints, but only 14",
        ),
        (lambda images, fingers: (images[:1] * 15, fingers), "but only 1 can be used"),
        (lambda images, _: (images, [0, 1] * 7 + [0]), "prints of 3 fingers"),
        (lambda images, f: ([i.repeat(2, 0).repeat(2, 1) for i in images], f), "pixels apart"),
        (lambda images, f: ([i // 2 for i in images], f), "background is at grey"),
    ],
)
def test_adapting_refuses_too_little_and_other_sensors(models, fault, cause):
    fingers = [40 + index // 3 for index in range(15)]
    images = [synthetic_print(finger, index, True) for index, finger in enumerate(fingers)]
    with pytest.raises(SetupError, match=f"{cause}.*--live-only"):
        adapt(1, *fault(images, fingers), models=models)


@needs_shared
def test_the_shipped_model_adapts_to_a_real_unit_but_to_no_other_sensor():
    def prints(folder):
        return sorted(folder.rglob("*.*"))[:32]

    adaptation = adapt(1, prints(BIOMETRIKA / "other-scanner"))
    assert adaptation.rejected_after.value <= 12 < adaptation.rejected_before.value
    for folder in (SHARED / "data" / "live-sets").iterdir():
        with pytest.raises(SetupError, match="another kind of sensor"):
            adapt(1, prints(folder)[::2])


@needs_shared
def test_adapting_to_mislabelled_fakes_is_refused():
    with pytest.raises(SetupError, match=r"even once adapted|another kind"):
        adapt(1, sorted((BIOMETRIKA / "validation" / "Fake").iterdir())[:45:3])


@needs_shared
def test_live_prints_alone_meet_their_targets():
    model = Job(LIVE_ONLY).run(read_dataset(BIOMETRIKA / "train").items).model

    def wrong(folder):
        items = read_dataset(BIOMETRIKA / folder).items
        return np.mean([min(model.score(i.path).degree // 50, 1) != i.live for i in items])

    assert wrong("validation") <= 0.1
    assert wrong("unseen-material") <= 0.2
