"""Reports give each finding its baseline, and say and draw nothing about what is not there."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fplive.datasets.editions import Sensor
from fplive.datasets.labelled import Item
from fplive.evaluation.audit import audit
from fplive.evaluation.audit_report import audit_findings
from fplive.evaluation.changes import TURNS
from fplive.evaluation.comparison import ONLY_SENSOR, Method, Trial
from fplive.evaluation.comparison_report import COMPARISON_TABLES, METHOD_TABLES, comparison_tables
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.evaluation_report import evaluation_report
from fplive.evaluation.findings import full_verdict
from fplive.evaluation.overlap import duplicate_notes, overlap_notes
from fplive.evaluation.plots import figure_file, score_histograms
from fplive.evaluation.ranking import Ranking, Standing
from fplive.evaluation.ranking_report import RANKING_TABLES, ranking_report
from fplive.evaluation.scored import Scored
from fplive.evaluation.sensors import OVERVIEW_TABLES, Overview, overview_report
from fplive.evaluation.systems import ModelSystem
from fplive.liveness.bundle import subject_digest
from fplive.liveness.result import Result
from fplive.parallel import threads


def scored(**scores):
    """Given the scores of the live prints and of each material."""
    return Scored.of(
        (Item("", "", kind == "live", None if kind == "live" else kind), Result(value))
        for kind, values in scores.items()
        for value in values
    )


def evaluation(results):
    return Evaluation("", "", results, results.estimates(svm=True), [])


def overview(*results):
    by_sensor = {
        Sensor(number, "Acme", Path(), 1, 1): evaluation(found)
        for number, found in enumerate(results, 1)
    }
    figures = {s.label: each.scored.values() | {"svm_eer": 0.0} for s, each in by_sensor.items()}
    return overview_report(Overview(Path(), by_sensor, dict.fromkeys(figures, figures), []))


def named(tables, name):
    return next(table for table in tables if table.name == name).text_rows()


MIXED = scored(live=[90, 80], latex=[10, 10, 10, 90], glue=[None, 10])
UNNAMED = Scored.of((replace(item, material=None), result) for item, result in MIXED.pairs)


def passing_findings(change, before, after):
    """Of 35 fakes, those at the places `before` pass as they are, and those at `after` changed."""
    items = [Item("", str(n), False, content=np.zeros((64, 64), np.uint8)) for n in range(35)]

    def scorer(item, image):
        return Result(90.0 if int(item.name) in (after if image.any() else before) else 10.0)

    changes = dict.fromkeys(TURNS, np.copy) | {change: lambda image: image + 1}
    known = [(item, scorer(item, item.image)) for item in items]
    found = audit(known, ModelSystem(scorer, threads(1)), changes, 200, threads(1))
    return [f for f in audit_findings(found) if "fakes pass" in f]


def test_a_change_that_lets_fakes_in_is_given_with_its_baseline():
    assert passing_findings("cropped", range(7), range(14)) == [
        "40.0% of fakes pass once they are cropped, against 20.0% unchanged: keep such images out."
    ]
    assert passing_findings("half turn", (), range(4)) == [
        "11.4% of fakes pass once they are given a half turn, against 0.0% unchanged."
    ]


@pytest.mark.parametrize("after", [range(7), range(8), range(10), range(5, 16), ()])
def test_a_rise_that_may_be_chance_is_no_finding(after):
    assert passing_findings("cropped", range(7), after) == []


def test_a_verdict_mentions_refusals_only_where_there_are_some():
    box = " ".join(full_verdict(evaluation(scored(live=[90], wax=[90, 10]))))
    assert "no score" not in box
    assert "Of 1 live print, it rejects none. Of 2 fakes, it accepts 1 (50.0%)." in box


def test_leaks_are_told_in_sentences_with_the_right_number():
    digests = [(replace(Item("", f"{n}.png", True), subject="2"), str(n)) for n in range(5)]
    assert overlap_notes([*"01234", subject_digest("2")], digests) == [
        "5 test images are also in the training data (0.png, 1.png, 2.png and 2 more), so the "
        "errors may be too low",
        "1 test subject is also in the training data (subject 2), so the errors may be too low",
    ]
    assert duplicate_notes([*digests, (Item("", "x.png", False), "0")]) == [
        "1 image has duplicates, and every copy is counted (0.png = x.png)",
        "1 image is labelled both live and fake, so correct the labels (0.png = x.png)",
    ]


def test_a_caution_that_sensors_share_stands_once():
    [shared] = [c for c in overview(MIXED, MIXED).lines if "The fakes name no" in c]
    assert shared.startswith("  - 1 Acme, 2 Acme: ")


def test_no_histogram_is_drawn_for_a_kind_that_is_absent():
    by_kind = {"genuine": np.array([90.0]), "attack": np.array([])}
    drawn = figure_file(score_histograms(by_kind, "pairs", "score", ""), "svg")
    assert b"genuine" in drawn
    assert b"attack" not in drawn
    assert b"without a score" not in drawn


def test_no_axes_are_drawn_without_a_curve():
    protocols = dict.fromkeys(["One", "Two"], SimpleNamespace(pairs=[]))
    partial = Ranking("", protocols, [Standing("a", {"One": MIXED}, {}, [])], [])
    assert b">One<" in figure_file(ranking_report(partial).plots()["det"], "svg")
    assert b">Two<" not in figure_file(ranking_report(partial).plots()["det"], "svg")
    empty = Ranking("", {"One": SimpleNamespace(pairs=[])}, [Standing("a", {}, {}, [])], [])
    assert b"fakes accepted" not in figure_file(ranking_report(empty).plots()["det"], "svg")
    for page in (ranking_report(empty).page(), overview(scored(live=[90])).page()):
        assert b"<img" not in page


def test_a_page_counts_no_errors_of_an_absent_class():
    page = evaluation_report(evaluation(scored(live=[90]))).page()
    assert b"Live prints rejected: 0" in page
    assert b"Fakes accepted: 0" not in page


def test_an_edition_has_a_table_by_material():
    assert "sensors-materials" in OVERVIEW_TABLES
    _, *rows = named(overview(MIXED, UNNAMED).tables, "sensors-materials")
    assert [[cell.split(" (")[0] for cell in row] for row in rows] == [
        ["1 Acme", "glue", "2", "50.0", "0.0", "50.0"],
        ["1 Acme", "latex", "4", "25.0", "25.0", "0.0"],
    ]
    assert b"latex" in overview(MIXED).page().partition(b"<table>")[2]
    assert [table.name for table in overview(UNNAMED).tables] == ["sensors"]


def test_a_ranking_has_a_table_by_material():
    assert "materials" in RANKING_TABLES
    results = {"One": MIXED, "Two": scored(live=[90], wax=[90])}
    protocols = dict.fromkeys(results, SimpleNamespace(pairs=[]))
    ranking = Ranking("", protocols, [Standing("a", results, {}, [], rank=1)], [])
    assert named(ranking_report(ranking).tables, "materials") == [
        ["entry", "dataset", "glue", "latex", "wax"],
        ["a", "One", "50.00", "25.00", ""],
        ["a", "Two", "", "", "100.00"],
    ]


def test_a_comparison_has_a_table_by_material_and_a_baseline_for_unseen_ones():
    assert "materials" in set(COMPARISON_TABLES) & set(METHOD_TABLES)
    tested = scored(live=[90], latex=[90])
    seen, unseen = MIXED.estimates(svm=True), tested.estimates(svm=True)
    trial = Trial("lbp", MIXED, seen, tested, unseen, {"latex": unseen["ferrfake"]}, 0.0, True, [])
    tables = comparison_tables([Method("lbp", {ONLY_SENSOR: trial})], "")
    assert named(tables, "materials") == [
        ["recipe", "measured", "glue", "latex"],
        ["lbp", "cross-validated", "50.0", "25.0"],
        ["lbp", "on the test set", "", "100.0"],
    ]
    row = dict(zip(*named(tables, "unseen-materials"), strict=True))
    assert (row["Ferrfake"][:5], row["when trained on"][:4]) == ("100.0", "25.0")
    by_sensor = comparison_tables([Method("lbp", {"1 Acme": trial})], "")
    assert named(by_sensor, "materials")[1][1] == "1 Acme cross-validated"
