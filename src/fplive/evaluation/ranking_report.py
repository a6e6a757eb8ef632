"""The report of `rank`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import isnan, nan
from typing import Any

from fplive.evaluation.audit_report import TOLERATED
from fplive.evaluation.plots import det_curves
from fplive.evaluation.ranking import Ranking, Standing
from fplive.evaluation.report import Report, summary_report
from fplive.evaluation.tables import IAPAR_LEGEND, Cell, Table, materials_table
from fplive.files.text import counted

DIGITS = 2  # as LivDet reports
RANKING_TABLES = ("ranking", "datasets", "materials", "iapar", "neighbours", "audits")
INTEGRATED_COLUMNS = {
    "fnmr": "FNMR",
    "fmr": "FMR",
    "iapmr": "IAPAR",
    "worst_iapar": "highest IAPAR",
    "riapar": "RIAPAR",
    "strict_accuracy": "integrated accuracy",
}
AUDIT_COLUMNS = {
    "glass": "changed by clean glass",
    "turns": "changed by a turn",
    "small_contact": "small fakes accepted",
    "non_fingerprints": "non-fingerprints accepted",
    "half_fakes": "half fakes accepted",
    "composites": "composites accepted",
    "ms_per_image": "ms an image",
    "peak_mib": "peak MiB",
}
FLAWS = {
    "glass": "reads the glass",
    "turns": "depends on the angle",
    "non_fingerprints": "accepts non-fingerprints",
    "half_fakes": "accepts half fakes",
    "composites": "accepts composites",
}
LEGENDS = {
    "ranking": (
        "Strict ACE is the mean of the live prints not accepted and the fakes not detected, so "
        "every -1000 is an error. Frej is the share of -1000. Each dataset has the same weight. "
        "The worst material has the largest share of fakes not detected, over all datasets. "
        "Integrated figures do not affect the rank, and their accuracy counts a -1000 as an error."
    ),
    "iapar": IAPAR_LEGEND,
    "neighbours": (
        "Both entries are measured on the same random draws of whole subjects. The chance is how "
        "often so wide a lead would arise if each subject favoured either entry at random. Two "
        "entries really differ if the interval leaves out 0 and the chance is below 5%. Each pair "
        "is judged by itself."
    ),
    "audits": (
        "The first two rates are decisions that change although the finger does not. Turns and "
        f"composites show their worst kind. The ranking names a flaw above {TOLERATED}%, but the "
        "audit does not affect the rank. Times include the program's start."
    ),
}


def ranking_report(ranking: Ranking) -> Report:
    verdict = _verdict(ranking)
    record = {
        "data": ranking.data,
        "verdict": " ".join(verdict),
        "datasets": list(ranking.protocols),
        "entries": [_standing_record(ranking, standing) for standing in ranking.standings],
        "cautions": ranking.notes,
    }
    curves = {
        f"{standing.rank or 'unranked'}: {standing.name}": standing.liveness
        for standing in ranking.standings
        if standing.liveness
    }
    return summary_report(
        f"Liveness ranking: {ranking.data}",
        verdict,
        ranking.notes,
        [table for table in _tables(ranking) if table.rows],
        legends=LEGENDS,
        det=partial(det_curves, ranking.data, list(ranking.protocols), curves),
        record=record,
        sheet=partial(_sheet, ranking),
    )


def _standing_record(ranking: Ranking, standing: Standing) -> dict[str, Any]:
    worst, lead = standing.worst_material(), standing.lead
    integrated = {key: ranking.integrated_mean(standing, key) for key in INTEGRATED_COLUMNS}
    return {
        "rank": standing.rank,
        "name": standing.name,
        "strict_ace": standing.strict_ace.value,
        "interval": [standing.strict_ace.low, standing.strict_ace.high],
        **{key: ranking.mean(standing, key) for key in ("ace", "frej")},
        "worst_material": worst and {"name": worst[0], "not_detected": worst[1].value},
        "integrated": integrated if ranking.paired else None,
        "lead": lead
        and {
            "points": lead.gap.value,
            "interval": [lead.gap.low, lead.gap.high],
            "chance": 100 * lead.p_value,
            "real": lead.significant,
        },
        "problems": standing.problems,
        "flaws": _flaws(standing),
        "audits": standing.audits,
        "datasets": {
            name: {**figures, "integrated": standing.integrated.get(name)}
            for name, figures in standing.figures.items()
        },
    }


def _sheet(ranking: Ranking) -> bytes:
    """The leaderboard with each dataset's strict ACE, as one table."""
    board = _leaderboard(ranking)
    header = [*board.header, *(f"strict ACE on {name}" for name in ranking.protocols)]
    rows = [
        [*row, *_strict_aces(ranking, standing)]
        for row, standing in zip(board.rows, ranking.standings, strict=True)
    ]
    return replace(board, header=header, rows=rows).csv()


def _tables(ranking: Ranking) -> Iterator[Table]:
    """Those of what was not measured have no rows."""
    data, standings = ranking.data, ranking.standings
    yield _leaderboard(ranking)

    rows: list[list[Cell]] = [
        [s.name, dataset, *(audit[key] for key in AUDIT_COLUMNS), " ".join(audit["problems"])]
        for s in standings
        for dataset, audit in s.audits.items()
    ]
    header = ["entry", "dataset", *AUDIT_COLUMNS.values(), "problem"]
    yield Table("audits", "Each entry's audit, with rates in percent", data, header, rows)

    rows = [[s.rank, s.name, *_strict_aces(ranking, s)] for s in standings]
    header = ["rank", "entry", *ranking.protocols]
    yield Table("datasets", "Strict ACE on each dataset, in percent", data, header, rows, DIGITS)

    results = {(s.name, dataset): each for s in standings for dataset, each in s.liveness.items()}
    yield materials_table(("entry", "dataset"), results, data, DIGITS)

    rows = [
        [s.name, dataset, key.removeprefix("iapmr/"), value]
        for s in standings
        for dataset, figures in s.integrated.items()
        for key, value in figures.items()
        if key.startswith("iapmr/")
    ]
    title = "Attacks that the integrated score accepts, by material, in percent"
    yield Table("iapar", title, data, ("entry", "dataset", "material", "IAPAR"), rows, DIGITS)

    rows = [
        [first.name, second.name, first.lead.gap, 100 * first.lead.p_value, _ahead(first)]
        for first, second in pairwise(standings)
        if first.lead
    ]
    header = ["entry", "the next", "lead in points", "chance (%)", "really differ"]
    title = "Neighbours, by a paired bootstrap over subjects, with 95% intervals"
    yield Table("neighbours", title, data, header, rows, DIGITS)


def _leaderboard(ranking: Ranking) -> Table:
    integrated = INTEGRATED_COLUMNS if ranking.paired else {}
    audited = any(standing.audits for standing in ranking.standings)
    rows: list[list[Cell]] = []
    for standing in ranking.standings:
        worst = standing.worst_material()
        rows.append(
            [
                standing.rank,
                standing.name,
                standing.strict_ace,
                _ahead(standing),
                ranking.mean(standing, "frej"),
                *((worst[0], worst[1].value) if worst else (None, None)),
                *(ranking.integrated_mean(standing, key) for key in integrated),
                *([_audit_summary(ranking, standing)] if audited else []),
                ". ".join(standing.problems),
            ]
        )
    header = ["rank", "entry", "strict ACE", "beats the next", "Frej", "worst material"]
    header += ["not detected", *integrated.values(), *(["audit"] if audited else []), "problem"]
    title = "Ranked by the average strict ACE, in percent with 95% intervals"
    return Table("ranking", title, ranking.data, header, rows, DIGITS)


def _flaws(standing: Standing) -> list[str]:
    """What its audit shows on any dataset."""
    failing = any(audit["problems"] for audit in standing.audits.values())
    found = [flaw for key, flaw in FLAWS.items() if _exceeds(standing, key)]
    return found + (["fails in some runs"] if failing else [])


def _exceeds(standing: Standing, rate: str) -> bool:
    return any(audit[rate] > TOLERATED for audit in standing.audits.values())


def _audit_summary(ranking: Ranking, standing: Standing) -> str:
    """An entry is called clear only if it was audited on every dataset."""
    audited = sum(not isnan(audit["glass"]) for audit in standing.audits.values())
    found = _flaws(standing)
    if not audited:
        found.append("not audited")
    elif audited < len(ranking.protocols):
        found.append(f"audited on {audited} of {len(ranking.protocols)} datasets")
    return ", ".join(found) or "nothing found"


def _verdict(ranking: Ranking) -> list[str]:
    """Sentences, the headline first."""
    ranked = [standing for standing in ranking.standings if standing.rank]
    if not ranked:
        return ["No entry has a valid file for every dataset, so none is ranked."]
    first, winners = ranked[0], [standing.name for standing in ranked if standing.rank == 1]
    place = "comes first" if len(winners) == 1 else "share the first place"
    sentences = [
        f"{' and '.join(winners)} {place}, with an average strict ACE of "
        f"{first.strict_ace.value:.{DIGITS}f}%, which counts every -1000 as an error."
    ]
    if first.lead and len(winners) == 1:
        meaning = (
            "is statistically significant" if first.lead.significant else "may be due to chance"
        )
        sentences.append(
            f"Its lead of {first.lead.gap.value:.{DIGITS}f} points over {ranked[1].name} {meaning}."
        )
    for winner in ranked[: len(winners)]:
        if worst := winner.worst_material():
            material, missed = worst
            sentences.append(
                f"The worst material for {winner.name} is {material}: over all datasets, it fails "
                f"to detect {missed.events} of {counted(missed.total, 'fake')} "
                f"({missed.value:.{DIGITS}f}%)."
            )
    if readers := [standing.name for standing in ranked if _exceeds(standing, "glass")]:
        sentences.append(
            f"Cleaning the glass changes over {TOLERATED}% of the decisions of "
            f"{', '.join(readers)}, so the errors here may not hold once the glass is cleaned."
        )
    if len(ranked) < len(ranking.standings):
        sentences.append(
            f"Of {len(ranking.standings)} entries, {counted(len(ranked), 'is', 'are')} ranked. The "
            "table says which files of the others are missing or faulty."
        )
    return sentences


def _ahead(standing: Standing) -> str | None:
    if standing.lead is None:
        return None
    return "yes" if standing.lead.significant else "not shown"


def _strict_aces(ranking: Ranking, standing: Standing) -> list[float]:
    return [standing.figures.get(name, {}).get("strict_ace", nan) for name in ranking.protocols]
