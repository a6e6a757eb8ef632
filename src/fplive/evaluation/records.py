"""Results for programs: JSON, with figures in percent and null for what was not measured."""

from dataclasses import asdict
from typing import Any

from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.findings import cautions, full_verdict, overview_verdict, worst_material
from fplive.evaluation.leaderboard import INTEGRATED_COLUMNS, flaws, ranking_verdict
from fplive.evaluation.ranking import Ranking, Standing
from fplive.evaluation.report import as_json, figures_record
from fplive.evaluation.representation import Representation
from fplive.evaluation.sensors import Overview
from fplive.limits import MEBIBYTE


def evaluation_record(evaluation: Evaluation) -> bytes:
    return as_json(_evaluation(evaluation))


def _evaluation(evaluation: Evaluation) -> dict[str, Any]:
    seconds = evaluation.seconds_per_image
    return {
        "model": evaluation.subject,
        "data": evaluation.data,
        "live_images": int(evaluation.scored.live.sum()),
        "fake_images": int((~evaluation.scored.live).sum()),
        "verdict": " ".join(full_verdict(evaluation)),
        "worst_material": worst_material(evaluation.scored),
        **figures_record(evaluation.figures),
        "ms_per_image": None if seconds is None else 1000 * seconds,
        "peak_mib": evaluation.peak_bytes and evaluation.peak_bytes / MEBIBYTE,
        "problems": evaluation.problems,
        "cautions": cautions(evaluation),
        "audit": evaluation.audit and asdict(evaluation.audit),
        "integrated": evaluation.integrated and figures_record(evaluation.integrated.figures),
        "embeddings": evaluation.representation and _embeddings(evaluation.representation),
    }


def _embeddings(found: Representation) -> dict[str, Any]:
    return {
        "values": found.values,
        "type": found.value_type,
        "bytes": found.size,
        "within_limit": found.within_limit,
        "classifier": found.fitted,
        **figures_record(found.figures),
    }


def overview_record(overview: Overview) -> bytes:
    labels = [each.label for each in overview.results]
    return as_json(
        {
            "data": overview.data,
            "verdict": " ".join(overview_verdict(overview)),
            "sensors": {each.label: _evaluation(each.evaluation) for each in overview.results},
            "average": {
                "of": [each.label for each in overview.averaged],
                **overview.averages,
                "intervals": {"strict_ace": [overview.strict_ace.low, overview.strict_ace.high]},
            },
            "cross_sensor": {
                trained: dict(zip(labels, tested, strict=True))
                for trained, tested in zip(labels, overview.crossed, strict=True)
            },
            "cautions": overview.notes,
        }
    )


def ranking_record(ranking: Ranking) -> dict[str, Any]:
    return {
        "data": ranking.data,
        "verdict": " ".join(ranking_verdict(ranking)),
        "datasets": list(ranking.exams),
        "entries": [_standing(ranking, standing) for standing in ranking.standings],
        "cautions": ranking.notes,
    }


def _standing(ranking: Ranking, standing: Standing) -> dict[str, Any]:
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
            "chance": 100 * lead.chance,
            "real": lead.real,
        },
        "problems": standing.problems,
        "flaws": flaws(standing),
        "audits": {name: asdict(audit) for name, audit in standing.audits.items()},
        "datasets": {
            name: {**figures, "integrated": standing.integrated.get(name)}
            for name, figures in standing.figures.items()
        },
    }
