"""`evaluate` and `compare` on a folder of sensors."""

import json
import shlex
import shutil
from dataclasses import replace

import pytest
from helpers import liveness, refusal, rows_of

from fplive.files.output_types import COMPARISON, EVALUATION, PAGE
from fplive.liveness.bundle import save_bundle
from fplive.liveness.store import Store


def test_each_bundle_meets_its_own_sensor_and_the_others(tmp_path, models, test_set, fake):
    root = tmp_path / "Testing"
    for name in ("GreenBit", "dermalog_test", "Unknown1"):
        shutil.copytree(test_set, root / name)
    for path in (root / "dermalog_test").glob("*/2[34]_*"):
        path.unlink()
    shutil.copy(fake, root / "dermalog_test" / "Live" / "21_1.png")  # one of its four
    bundle = Store.open(shutil.copytree(models, tmp_path / "models")).find(1)
    classifier = bundle.model.classifier
    never = replace(classifier, calibration=replace(classifier.calibration, threshold=1e6))
    card = replace(bundle.card, dataset=2, sensor="Dermalog")
    strict = replace(
        bundle, card=card, model=replace(bundle.model, scorers=(never, *bundle.model.scorers[1:]))
    )
    save_bundle(strict, tmp_path / "models" / "2.fplive")

    call = "evaluate", "Testing", "--edition", 2025, "--models", "models"
    outputs = "--json", "e.json", "--tables", ".", "--report", "e.html", "--details", "e.csv"
    run = liveness(*call, *outputs, "--integrated", "--plots", ".", cwd=tmp_path)
    sensors = [(row["sensor"], row["strict ACE"]) for row in rows_of(tmp_path / "sensors.csv")]
    assert sensors == [("1 GreenBit", "0.0"), ("2 Dermalog", "50.0"), ("average of 2", "25.0")]
    crossed = [list(row.values())[:3] for row in rows_of(tmp_path / "cross-sensor.csv")]
    assert crossed == [["1 GreenBit", "0.0", "12.5"], ["2 Dermalog", "50.0", "50.0"]]
    assert rows_of(tmp_path / "sensors-integrated.csv")[1]["FNMR"] == "100.0"
    assert rows_of(tmp_path / "e.csv")[-1]["path"] == "dermalog_test/Live/22_2.png"
    assert "3 Unknown1 has no bundle, so it is not in the average." in run.stdout
    assert "The bundle for 1 GreenBit names its sensor 'Drawn'." in run.stdout
    record = json.loads((tmp_path / "e.json").read_text())
    assert record["cross_sensor"]["2 Dermalog"]["1 GreenBit"]["svm_eer"] == 0
    low, high = record["average"]["intervals"]["strict_ace"]
    assert low < record["average"]["strict_ace"] == 25 < high
    assert EVALUATION.recognises(tmp_path / "e.json")
    assert PAGE.recognises(tmp_path / "e.html")
    assert "is for one dataset" in refusal(*call, "--foreign", test_set, cwd=tmp_path)


def test_the_verdict_names_the_worst_material_and_its_sensor(tmp_path, models, test_set):
    sensor = shutil.copytree(test_set, tmp_path / "Testing" / "GreenBit")
    (sensor / "Fake" / "Glue").mkdir()
    shutil.move(sensor / "Live" / "21_2.png", sensor / "Fake" / "Glue")
    options = "--edition", 2025, "--models", models, "--integrated", "--tables", "."
    said = liveness("evaluate", "Testing", *options, cwd=tmp_path).stdout
    assert "The worst material is glue on 1 GreenBit: of 1 fake, it accepts 1 (100.0%)." in said
    assert "the worst material is glue on 1 GreenBit: it accepts 1 of 1 attack (" in said
    iapars = {row["material"]: row["IAPAR"] for row in rows_of(tmp_path / "sensors-iapar.csv")}
    assert iapars == {"glue": "100.0", "unstated": "0.0"}
    assert rows_of(tmp_path / "sensors-integrated.csv")[0]["highest IAPAR"] == "100.0"


def test_recipes_are_ranked_over_the_sensors_that_have_fakes(tmp_path, small_test_set):
    for name in ("Training/GreenBit", "Training/Acme", "Testing/AcmeTest", "Testing/Spare"):
        shutil.copytree(small_test_set, tmp_path / name)
    for name in ("Unknown1", "Unknown2"):
        shutil.copytree(small_test_set / "Live", tmp_path / "Training" / name / "Live")
    shutil.copytree(
        small_test_set / "Fake",
        tmp_path / "Training/Unknown2/Fake",
        ignore=shutil.ignore_patterns("2[234]_*"),
    )
    roots = (
        "Training",
        "--test",
        "Testing",
        "--edition",
        2025,
        "--map",
        "Acme=2",
        "--map",
        "Spare=skip",
    )
    outputs = "--json", "c.json", "--tables", ".", "--plots", ".", "--plot-format", "svg"
    run = liveness(
        "compare", *roots, "--descriptor", "hig-blocks:bins=2", "lbp", *outputs, cwd=tmp_path
    )

    assert "3 Unknown1 is left out: it has no fakes" in run.stdout
    assert "4 Unknown2 is left out: training needs at least 5" in run.stdout
    assert "1 GreenBit has no test set" in run.stdout
    rows = rows_of(tmp_path / "methods.csv")
    for row in rows:
        own = [float(row[sensor]) for sensor in ("1 GreenBit", "2 Acme")]
        assert float(row["average"]) == pytest.approx(sum(own) / 2)
    assert float(rows[0]["average"]) <= float(rows[1]["average"])
    svm = {row["recipe"]: float(row["2 Acme"]) for row in rows_of(tmp_path / "methods-svm.csv")}
    assert svm["lbp"] < svm["hig-blocks:bins=2"]
    assert "1 GreenBit" not in rows_of(tmp_path / "methods-test.csv")[0]
    assert COMPARISON.recognises(tmp_path / "c.json")
    assert "Training, tested on Testing" in (tmp_path / "comparison.svg").read_text("utf-8")
    command = ["train", "Training", "--edition", "2025", "--map=Acme=2", "--descriptor"]
    assert shlex.split(run.stdout.splitlines()[-1])[1:] == [*command, rows[0]["recipe"]]
