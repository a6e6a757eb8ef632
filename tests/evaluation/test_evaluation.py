import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    BIOMETRIKA,
    liveness,
    needs_shared,
    posix_only,
    refusal,
    rows_of,
    score,
    write_list,
)
from PIL import Image

import fplive
from fplive import Detector, SetupError
from fplive.arrays import evenly_spaced
from fplive.datasets.labelled import Item, read_dataset
from fplive.evaluation.audit import BACKGROUND, PLACEMENT, audit
from fplive.evaluation.audit_report import audit_findings
from fplive.evaluation.changes import TURNS
from fplive.evaluation.entries import Protocol
from fplive.evaluation.evaluation import Evaluation, evaluate
from fplive.evaluation.evaluation_report import evaluation_report
from fplive.evaluation.explanation import explain_print
from fplive.evaluation.scored import Scored
from fplive.evaluation.systems import ModelSystem
from fplive.files.lists import ImageList
from fplive.images import loading
from fplive.liveness.result import Result
from fplive.liveness.store import Store
from fplive.parallel import threads
from fplive.training.synthetic import synthetic_print


def record(folder, *arguments):
    liveness("evaluate", *arguments, "--json", folder / "out.json", cwd=folder)
    return json.loads((folder / "out.json").read_text())


@pytest.fixture
def flawed_set(tmp_path, test_set, live):
    """Of 8 live and 10 fake images, one fake is really live, and one is unreadable."""
    folder = shutil.copytree(test_set, tmp_path / "data")
    (folder / "Fake" / "Latex").mkdir()
    Image.open(live).rotate(180).save(folder / "Fake" / "Latex" / "25_1.png")
    (folder / "Fake" / "26_1.png").write_text("broken")
    return folder


def test_a_bundles_figures(tmp_path, models, flawed_set):
    found = record(tmp_path, 1, flawed_set, "--models", models, "--details", "images.csv")
    expected = {
        "frej": 100 / 18,
        "ferrlive": 0,
        "ferrfake": 100 / 9,
        "ace": 50 / 9,
        "strict_ace": 10,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert (found["apcer"], found["apcer/latex"], found["apcer/unstated"]) == (100, 100, 0)
    assert found["intervals"]["ace"][0] <= found["ace"] < found["intervals"]["ace"][1]
    assert found["intervals"]["apcer/latex"] == pytest.approx([2.5, 100])
    assert (found["worst_material"], found["apnrr/unstated"]) == ("latex", pytest.approx(100 / 9))
    assert found["counts"]["strict_ace"] == [[0, 8], [2, 10]]
    assert found["ms_per_image"] > 0
    assert len(rows_of(tmp_path / "images.csv")) == 18


def summary(**scores):
    """The terminal's lines, given the scores of the live prints and of each material."""
    scored = Scored.of(
        (Item("", "", kind == "live", None if kind == "live" else kind), Result(value))
        for kind, values in scores.items()
        for value in values
    )
    return [
        " ".join(line.split())
        for line in evaluation_report(Evaluation("", "", scored, scored.estimates(), [])).lines
    ]


def test_a_refused_fake_is_not_a_detected_one():
    lines = summary(live=[90] * 100, latex=[10] * 77 + [90] * 23, glue=[None] * 9 + [90])
    assert lines[0].startswith("Strict ACE 15.0% (95% interval ")
    assert lines[1:5] == [
        "Of 100 live prints, it rejects none.",
        "Of 110 fakes, it accepts 24 (21.8%) and gives no score for 9 (8.2%).",
        "The worst material is glue: of 10 fakes, it accepts 1 (10.0%) and gives no score for "
        "9 (90.0%).",
        "The material that passes most often is latex: of 100 fakes, it accepts 23 (23.0%).",
    ]
    assert "APCER (accepted, of those scored) 100.0 (2.5 to 100.0) 1 of 1" in lines
    assert any(
        re.fullmatch(r"APNRR \(no score\) 90.0 \(55.4 to .*\) 9 of 10", line) for line in lines
    )


def test_a_figure_with_two_names_has_one_row():
    lines = summary(live=[90, 90, 90, 10], wax=[10, 90])
    for name, other, value in (
        ("ACE", "HTER", 37.5),
        ("Ferrlive", "BPCER", 25.0),
        ("Fcorrlive", "GAR", 75.0),
    ):
        [row] = [line for line in lines if line.startswith(name) or other in line]
        assert row.startswith(f"{name} ({other}) {value} ")


def test_refusing_cannot_buy_a_headline():
    assert summary(live=[90, None], wax=[10, None])[0].startswith("Strict ACE 50.0%")
    lines = summary(live=[None], wax=[None])
    assert lines[0].startswith("Strict ACE 100.0%")
    assert "- None of the fakes got a score, so ACE and EER cannot be measured." in lines
    assert summary(wax=[10])[0] == "Of 1 fake, it accepts none."
    assert not any("worst" in line for line in summary(live=[90], wax=[10], glue=[10]))


def test_an_entrys_output_gives_the_same_figures(tmp_path, models, flawed_set):
    paths = sorted(flawed_set.rglob("*.png"), reverse=True)
    score(tmp_path, paths, "--models", models)
    elsewhere = ["G:\\Works\\" + "\\".join(path.relative_to(flawed_set).parts) for path in paths]
    write_list(tmp_path / "theirs.txt", elsewhere)
    arguments = flawed_set, "--scores", "scores.txt", "--list", "theirs.txt"
    found = record(tmp_path, *arguments, "--report", "entry.html")
    assert (found["ace"], found["strict_ace"]) == pytest.approx((50 / 9, 10))
    dataset = read_dataset(flawed_set)
    for listed, scores, cause in (
        (elsewhere[1:], [50] * 18, "has 18 scores"),
        (["other.png"], [50], "has no label"),
        (["21_1.png"], [50], "fits several"),
        (elsewhere, [0, 1] * 9, "from 0 to 1"),
        (elsewhere, [101], "line 1 of .*scores.txt is '101'"),
    ):
        images = ImageList(write_list(tmp_path / "theirs.txt", listed))
        with pytest.raises(SetupError, match=cause):
            Protocol.of(dataset, images, None).liveness(write_list(tmp_path / "scores.txt", scores))


@posix_only
def test_the_page_is_self_contained_and_shows_prints_only_on_request(tmp_path, models, flawed_set):
    hostile = flawed_set / "Fake" / "$\\x$<b>" / "<script>alert(1).png"
    hostile.parent.mkdir()
    shutil.move(flawed_set / "Fake" / "Latex" / "25_1.png", hostile)
    few = shutil.copytree(flawed_set, tmp_path / "few", ignore=shutil.ignore_patterns("2[234]_*"))
    pages = []
    for data in ([flawed_set], [few, "--thumbnails"]):
        liveness("evaluate", 1, *data, "--models", models, "--report", tmp_path / "r.html")
        pages.append((tmp_path / "r.html").read_text("utf-8"))
    assert [page.count("<img") for page in pages] == [2, 3]
    assert "&lt;script&gt;alert(1).png" in pages[0]
    assert not re.search("<script|<b>|https?:|" + re.escape(str(tmp_path)), pages[0])
    assert (
        pages[0].index("Strict ACE 10.0%")
        < pages[0].index("ACE 5.6%")
        < pages[0].index("The background alone")
        < pages[0].index("<img")
    )


def test_training_images_in_a_test_set_are_reported(tmp_path, models, training_set):
    cautions = record(tmp_path, 1, training_set, "--models", models)["cautions"]
    assert cautions[0].startswith("60 test images are also in the training data")


@pytest.mark.parametrize("planted", [BACKGROUND, PLACEMENT])
def test_the_audit_finds_a_planted_shortcut_and_no_other(tmp_path, planted):
    rng = np.random.default_rng(0)
    for index in range(60):
        label, image = ("Live", "Fake")[index % 2], synthetic_print(index, 1, live=True)
        glass = rng.normal(200, 1.5, (300, 280)).round().astype(np.uint8)
        if label == "Fake" and planted == BACKGROUND:
            glass[::3] -= 2
        left = 60 if label == "Fake" and planted == PLACEMENT else 20
        glass[40 : 40 + 224, left : left + 192] = image
        (tmp_path / label).mkdir(exist_ok=True)
        Image.fromarray(glass).save(tmp_path / label / f"{index}_1.png")

    def upright_only(_, image):
        return Result(90.0 if image.shape[0] > image.shape[1] else 10.0)

    known = [(item, Result(90.0)) for item in read_dataset(tmp_path).items]
    found = audit(known, ModelSystem(upright_only, threads(2)), TURNS, 200, threads(2))
    assert {name for name, error in found.shortcuts.items() if error < 20} == {planted}
    assert [effect.decisions_changed for effect in found.effects.values()] == [0, 100, 0]
    assert "Whoever holds a fake chooses its angle" in audit_findings(found)[2]


@needs_shared
def test_the_audit_exposes_the_textbook_pipeline_on_real_prints(tmp_path):
    for name, most in (("train", 60), ("validation", 12)):
        items = evenly_spaced(read_dataset(BIOMETRIKA / name).items, most)
        rows = (f"{item.path},{'live' if item.live else 'fake'}" for item in items)
        write_list(tmp_path / f"{name}.csv", ["path,label", *rows])
    options = "--dataset", 1, "--descriptor", "bsif", "--whole-frame"
    summary = liveness("train", "train.csv", *options, cwd=tmp_path).stdout
    assert "captured on different dirt" in summary
    assert "placed differently" in summary
    assert "chooses its angle" in summary
    run = liveness(
        "evaluate", 1, "validation.csv", "--audit", "--models", "my-models", cwd=tmp_path
    )
    assert "this model reads the dirt" in run.stdout


def test_the_map_tells_the_live_half_from_the_fake_half(models):
    image = np.hstack([synthetic_print(21, 1, True)[:, :96], synthetic_print(21, 1, False)[:, 96:]])
    model = Store.open(models).find(1).model
    unguarded = replace(model, scorers=(model.classifier,))  # it has never seen such a print
    local = explain_print(unguarded, image).local_scores
    assert np.nanmedian(local[:, :80]) - 30 > np.nanmedian(local[:, 112:])
    assert np.isnan(local[0, 0])
    assert np.nanmax(np.abs(np.diff(local, axis=0))) < 5  # no tile's edge shows
    local = explain_print(model, image).local_scores
    assert np.nanmin(local[:, :64]) > 50 > np.nanmax(local[:, 128:])
    sides = np.sign(local - 50)
    assert np.nansum(np.abs(np.diff(sides)) / 2, axis=1).max() == 1  # one border in a row


def test_explain_draws_a_verdict_or_a_refusal(tmp_path, models, live):
    Image.new("L", (100, 100), 255).save(tmp_path / "blank.png")
    degree = Detector(1, models).score(live).degree
    for image, said in ((live, f"degree {degree}: live"), ("blank.png", "(-1000): no fingerprint")):
        assert (
            said
            in liveness("explain", 1, image, "out.png", "--models", models, cwd=tmp_path).stdout
        )
        assert Image.open(tmp_path / "out.png").width > 500
    assert "is also an input" in refusal("explain", 1, "blank.png", "blank.png", cwd=tmp_path)


def test_a_quick_audit_changes_fewer_prints(training_set):
    calls = []
    found = fplive.evaluate(lambda image: calls.append(1) or 70, training_set, audit="quick")
    assert found.audit.images == 50
    assert len(calls) < 60 + 50 * (len(found.audit.effects) + 1)


@pytest.mark.parametrize("by_bundle", [True, False])
def test_each_print_is_decoded_once(monkeypatch, models, small_test_set, by_bundle):
    decoded, decode = [], loading.decode
    monkeypatch.setattr(loading, "decode", lambda file: decoded.append(file) or decode(file))
    detector = Detector(1, models) if by_bundle else lambda image: 100
    decoded.clear()
    evaluate(detector, small_test_set, jobs=1)
    assert sorted(decoded) == sorted(path.read_bytes() for path in small_test_set.rglob("*.png"))
