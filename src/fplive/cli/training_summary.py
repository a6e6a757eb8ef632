"""What `train` and `adapt` tell of their models."""

from collections.abc import Mapping

from fplive.evaluation.findings import UNGROUPED, material_findings
from fplive.evaluation.scored import Scored
from fplive.evaluation.tables import table
from fplive.metrics.bootstrap import Estimate
from fplive.training.adapting import Adaptation
from fplive.training.trainer import Trained


def training_lines(
    trained: Trained, held_out: Scored, figures: Mapping[str, Estimate]
) -> list[str]:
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
    how = "On the held-out data," if trained.calibration else "Cross-validated"
    lines = [
        f"Recipe {trained.recipe}{''.join(f', C = {head.c_choices[0]:g}' for head in hinged)}.",
        f"The ridges lie {trained.recipe.ridge_period:.1f} pixels apart, so every size is scaled "
        f"by {trained.recipe.sensor_scale:g}.",
        f"{how} in {len(trained.fold_models)} folds, in percent with 95% intervals:",
        *table(
            (label, str(figures[key]), figures[key].counts_text()) for key, label in names.items()
        ),
    ]
    if not trained.folds.grouped:
        lines.append(UNGROUPED)
    lines += material_findings(held_out)
    return [*lines, f"The guard refuses, out of fold: {refused}.", *trained.notes]


def fake_check_line(fakes: Scored) -> str:
    """For fakes that a live-only model did not learn from."""
    missed = fakes.estimates()["strict_ferrfake"]
    return (
        f"The real fakes played no part, and serve as a check. Not called fake, in percent: "
        f"{missed}, {missed.counts_text()}."
    )


def adaptation_lines(adaptation: Adaptation) -> list[str]:
    pairs = {"live prints not accepted": (adaptation.rejected_before, adaptation.rejected_after)}
    if adaptation.undetected_before.total:
        pairs["fakes not called fake"] = adaptation.undetected_before, adaptation.undetected_after
    rows = [(what, *(f"{r.value:.1f}% ({r})" for r in rates)) for what, rates in pairs.items()]
    lines = [
        *table([("", "before", "after"), *rows]),
        "Each live print was judged by a model that was adapted without its finger.",
    ]
    if not adaptation.bundle.card.grouped:
        lines[-1] = "The names do not give the fingers, so the figure after is optimistic."
    if not adaptation.undetected_before.total:
        lines.append("No fake of this unit was tried: add some, and they will check the result.")
    return lines
