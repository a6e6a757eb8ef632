"""Evaluations and rankings, each as one self-contained HTML page."""

import base64
import io
from collections import Counter

import jinja2
from PIL import Image

from fplive import __version__
from fplive.errors import CannotJudgeError
from fplive.evaluation.det_plots import overview_plot, ranking_plot
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.evaluation_plots import evaluation_plots
from fplive.evaluation.evaluation_tables import audit_tables, overview_tables
from fplive.evaluation.figure import figure_file
from fplive.evaluation.findings import (
    TOLERATED,
    audit_findings,
    cautions,
    cost,
    figure_tables,
    full_verdict,
    overview_cautions,
    overview_verdict,
)
from fplive.evaluation.leaderboard import ranking_tables, ranking_verdict
from fplive.evaluation.ranking import Ranking
from fplive.evaluation.sensors import Overview
from fplive.evaluation.text import number
from fplive.images.loading import load_grey

MOST_ERRORS = 12  # of each class
THUMBNAIL = (160, 160)
LEGENDS = {  # what stands below a table, by its name
    "ranking": (
        "Strict ACE is the mean of the live prints not accepted and the fakes not detected, so "
        "every -1000 is an error. Frej is the share of -1000. Each dataset has the same weight. "
        "The worst material has the largest share of fakes not detected, over all datasets. "
        "Integrated figures have no say in the rank, and their accuracy counts a -1000 as an error."
    ),
    "neighbours": (
        "Both entries are measured on each same draw of whole subjects. The chance is that of so "
        "wide a lead if each subject favoured either by a coin's toss. Two entries really differ "
        "if the interval leaves out 0 and the chance is below 5%. Each pair is judged by itself."
    ),
    "audits": (
        "The first two rates are decisions that change when nothing of the finger does. Turns and "
        f"composites show their worst kind. The ranking names a flaw above {TOLERATED}%, but the "
        "audit has no say in the rank. Times include the program's start."
    ),
    "audit": (
        "Clean glass, turns and dimming should change no decision. The other changes take "
        "evidence away: there a refusal is right, and no fake should pass."
    ),
    "audit-composites": (
        "Each probe is made from the prints, and claims the finger whose fake or residue it holds. "
        "These are simulations. The genuine fingers show that refusing everything does not pay."
    ),
    "cross-sensor": (
        "A bundle should give -1000 for another sensor's prints, which is an error here. The next "
        "tables show how often it did, and what its SVM alone would have made of them."
    ),
}


def evaluation_page(evaluation: Evaluation, *, thumbnails: bool) -> bytes:
    scored = evaluation.scored
    return _rendered(
        "page.html",
        title=f"Liveness evaluation: {evaluation.data}",
        evaluation=evaluation,
        live=int(scored.live.sum()),
        fake=int((~scored.live).sum()),
        verdict=full_verdict(evaluation),
        cautions=cautions(evaluation),
        findings=audit_findings(evaluation.audit) if evaluation.audit else [],
        costs=cost(evaluation),
        audits=audit_tables(evaluation.audit, evaluation.data) if evaluation.audit else [],
        tables=figure_tables(evaluation),
        plots={
            name: figure_file(plot, "png") for name, plot in evaluation_plots(evaluation).items()
        },
        errors={
            title: scored.worst_errors(live)
            for title, live in (("Fakes accepted", False), ("Live prints rejected", True))
            if live in scored.live
        },
        most_errors=MOST_ERRORS,
        failures=Counter(result.reason for _, result in scored.pairs if result.score is None),
        thumbnails=thumbnails,
    )


def overview_page(overview: Overview) -> bytes:
    return _rendered(
        "tables.html",
        title=f"Liveness evaluation: {overview.data}",
        verdict=overview_verdict(overview),
        tables=overview_tables(overview),
        curves=figure_file(overview_plot(overview), "svg") if overview.averaged else None,
        cautions=overview_cautions(overview),
    )


def ranking_page(ranking: Ranking) -> bytes:
    return _rendered(
        "tables.html",
        title=f"Liveness ranking: {ranking.data}",
        verdict=ranking_verdict(ranking),
        tables=ranking_tables(ranking),
        curves=figure_file(ranking_plot(ranking), "svg")
        if any(s.liveness for s in ranking.standings)
        else None,
        cautions=ranking.notes,
    )


def _rendered(template: str, *, thumbnails: bool = False, **values: object) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fplive.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(number=number, embedded=_embedded, thumbnail=_thumbnail)
    page = environment.get_template(template).render(
        version=__version__, legends=LEGENDS, thumbnails=thumbnails, **values
    )
    return page.encode(errors="backslashreplace")


def _embedded(picture: bytes, subtype: str = "png") -> str:
    return f"data:image/{subtype};base64,{base64.b64encode(picture).decode()}"


def _thumbnail(path: str) -> str:
    try:
        image = Image.fromarray(load_grey(path))
    except CannotJudgeError:  # an organiser may hold the labels but not the images
        return ""
    image.thumbnail(THUMBNAIL)
    png = io.BytesIO()
    image.save(png, "PNG")
    return _embedded(png.getvalue())
