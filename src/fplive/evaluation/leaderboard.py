"""A ranking as tables and sentences."""

from math import isnan, nan

from fplive.evaluation.findings import TOLERATED
from fplive.evaluation.materials import materials_table
from fplive.evaluation.ranking import Ranking, Standing
from fplive.evaluation.tables import Cell, Table

DIGITS = 2  # as LivDet reports
RANKING_TABLES = ("ranking", "datasets", "materials", "neighbours", "audits")
INTEGRATED_COLUMNS = {
    "fnmr": "FNMR",
    "fmr": "FMR",
    "iapmr": "IAPMR",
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


def ranking_tables(ranking: Ranking) -> list[Table]:
    tables = [
        leaderboard(ranking),
        _audits(ranking),
        _by_dataset(ranking),
        _by_material(ranking),
        _neighbours(ranking),
    ]
    return [table for table in tables if table.rows]


def ranking_sheet(ranking: Ranking) -> Table:
    """The leaderboard with each dataset's strict ACE, as one table."""
    board = leaderboard(ranking)
    header = [*board.header, *(f"strict ACE on {name}" for name in ranking.exams)]
    rows = [
        [*row, *_strict_aces(ranking, standing)]
        for row, standing in zip(board.rows, ranking.standings, strict=True)
    ]
    return Table(board.name, board.title, board.data, header, rows, DIGITS)


def leaderboard(ranking: Ranking) -> Table:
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
                *([audit_summary(ranking, standing)] if audited else []),
                ". ".join(standing.problems),
            ]
        )
    header = ["rank", "entry", "strict ACE", "beats the next", "Frej", "worst material"]
    header += ["not detected", *integrated.values(), *(["audit"] if audited else []), "problem"]
    title = "Ranked by the average strict ACE, in percent with 95% intervals"
    return Table("ranking", title, ranking.data, header, rows, DIGITS)


def flaws(standing: Standing) -> list[str]:
    """What its audit shows on any dataset."""
    audits = standing.audits.values()
    found = [
        flaw for key, flaw in FLAWS.items() if any(getattr(a, key) > TOLERATED for a in audits)
    ]
    return found + (["fails in some runs"] if any(audit.problems for audit in audits) else [])


def audit_summary(ranking: Ranking, standing: Standing) -> str:
    """An entry is called clear only if it was audited on every dataset."""
    audited = sum(not isnan(audit.glass) for audit in standing.audits.values())
    found = flaws(standing)
    if not audited:
        found.append("not audited")
    elif audited < len(ranking.exams):
        found.append(f"audited on {audited} of {len(ranking.exams)} datasets")
    return ", ".join(found) or "nothing found"


def ranking_verdict(ranking: Ranking) -> list[str]:
    """Sentences, the headline first."""
    ranked = [standing for standing in ranking.standings if standing.rank]
    if not ranked:
        return ["No entry has a sound file for every dataset, so none is ranked."]
    first, winners = ranked[0], [standing.name for standing in ranked if standing.rank == 1]
    place = "comes first" if len(winners) == 1 else "share the first place"
    sentences = [
        f"{' and '.join(winners)} {place}, with an average strict ACE of "
        f"{first.strict_ace.value:.{DIGITS}f}%, which counts every -1000 as an error."
    ]
    if first.lead and len(winners) == 1:
        meaning = "is real" if first.lead.real else "may be chance"
        sentences.append(
            f"Its lead of {first.lead.gap.value:.{DIGITS}f} points over {ranked[1].name} {meaning}."
        )
    if readers := [standing.name for standing in ranked if FLAWS["glass"] in flaws(standing)]:
        sentences.append(
            f"Cleaning the glass changes over {TOLERATED}% of the decisions of "
            f"{', '.join(readers)}, so the errors here may not hold on another day's glass."
        )
    if len(ranked) < len(ranking.standings):
        sentences.append(
            f"Ranked: {len(ranked)} of {len(ranking.standings)} entries. The rows of the others "
            "say which file is missing or faulty."
        )
    return sentences


def _ahead(standing: Standing) -> str | None:
    if standing.lead is None:
        return None
    return "yes" if standing.lead.real else "not shown"


def _strict_aces(ranking: Ranking, standing: Standing) -> list[float]:
    return [standing.figures.get(name, {}).get("strict_ace", nan) for name in ranking.exams]


def _by_dataset(ranking: Ranking) -> Table:
    rows: list[list[Cell]] = [
        [s.rank, s.name, *_strict_aces(ranking, s)] for s in ranking.standings
    ]
    header = "rank", "entry", *ranking.exams
    return Table(
        "datasets", "Strict ACE on each dataset, in percent", ranking.data, header, rows, DIGITS
    )


def _audits(ranking: Ranking) -> Table:
    rows: list[list[Cell]] = [
        [s.name, dataset, *(getattr(audit, key) for key in AUDIT_COLUMNS), " ".join(audit.problems)]
        for s in ranking.standings
        for dataset, audit in s.audits.items()
    ]
    header = "entry", "dataset", *AUDIT_COLUMNS.values(), "problem"
    return Table("audits", "Each entry's audit, with rates in percent", ranking.data, header, rows)


def _by_material(ranking: Ranking) -> Table:
    results = {
        (standing.name, dataset): scored
        for standing in ranking.standings
        for dataset, scored in standing.liveness.items()
    }
    return materials_table(("entry", "dataset"), results, ranking.data, DIGITS)


def _neighbours(ranking: Ranking) -> Table:
    rows: list[list[Cell]] = [
        [first.name, second.name, first.lead.gap, 100 * first.lead.chance, _ahead(first)]
        for first, second in zip(ranking.standings, ranking.standings[1:], strict=False)
        if first.lead
    ]
    header = "entry", "the next", "lead in points", "chance (%)", "really differ"
    title = "Neighbours, by a paired bootstrap over subjects, with 95% intervals"
    return Table("neighbours", title, ranking.data, header, rows, DIGITS)
