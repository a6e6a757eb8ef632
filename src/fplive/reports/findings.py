"""What the figures mean, in words that a user can act on. The terminal and the page share them."""

from collections.abc import Mapping
from math import isnan

import numpy as np

from fplive.analysis.audit import BACKGROUND, PLACEMENT, Audit
from fplive.analysis.changes import HARMLESS, TURNS
from fplive.analysis.evaluation import Evaluation
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.rates import PER_MATERIAL

TELLTALE_ACE = 35  # percent; a shortcut that errs less than this is well clear of chance
TOLERATED = 5  # percent of decisions
FEW_GROUPS = 30
UNGROUPED = (
    "The names do not give two or more subjects or fingers in each class, so this error estimate "
    "is optimistic: capture more fingers, or name them in a CSV manifest."
)
SHORTCUTS = {
    BACKGROUND: (
        "The background alone, with the finger masked out,",
        "Live and fake images were captured on different dirt, so a low error from a model that "
        "reads the glass (--whole-frame) proves little. Capture both classes in turn, and clean "
        "the glass between them.",
    ),
    PLACEMENT: (
        "The finger's placing alone, its position and size,",
        "Fakes were placed differently from live fingers, which an attacker need not do. Vary "
        "the placing of both classes when you capture.",
    ),
}
FIGURE_NAMES = {
    "LivDet, at 50": {
        "ace": "ACE",
        "strict_ace": "Strict ACE (a -1000 is an error)",
        "accuracy": "Accuracy",
        "frej": "Frej",
        "ferrlive": "Ferrlive",
        "ferrfake": "Ferrfake",
        "fcorrlive": "Fcorrlive",
        "fcorrfake": "Fcorrfake",
    },
    "Biometric error rates": {
        "eer": "EER",
        "hter": "HTER at 50",
        "gar": "GAR at 50",
        "frr_at_1pct_far": "1%FAR (live rejected)",
        "far_at_1pct_frr": "1%FRR (fakes accepted)",
        "zero_far": "ZeroFAR (live rejected)",
        "zero_frr": "ZeroFRR (fakes accepted)",
    },
    "ISO/IEC 30107-3, at 50": {
        "bpcer": "BPCER",
        "bpnrr": "BPNRR",
        "apnrr": "APNRR",
        "apcer": "APCER, worst material",
    },
}


def figure_tables(figures: Mapping[str, Estimate]) -> dict[str, dict[str, Estimate]]:
    tables = {
        title: {label: figures[key] for key, label in names.items()}
        for title, names in FIGURE_NAMES.items()
    }
    for key, estimate in figures.items():
        if key.startswith(PER_MATERIAL):
            tables["ISO/IEC 30107-3, at 50"][f"APCER, {key.removeprefix(PER_MATERIAL)}"] = estimate
    return tables


def verdict(evaluation: Evaluation) -> str:
    figures = evaluation.figures
    judged = evaluation.scored.live[~np.isnan(evaluation.scored.scores)]
    rates = (
        ("rejects", "ferrlive", f"{judged.sum()} live prints"),
        ("accepts", "ferrfake", f"{(~judged).sum()} fakes"),
    )
    errors = " and ".join(
        f"{verb} {figures[key].value:.1f}% of the {what}"
        for verb, key, what in rates
        if not isnan(figures[key].value)
    )
    if not errors:
        return "No image got a score."
    ace = figures["ace"]
    interval = "" if isnan(ace.low) else f" (95% interval {ace.low:.1f} to {ace.high:.1f})"
    headline = "" if isnan(ace.value) else f"ACE {ace.value:.1f}%{interval}. "
    return (
        f"{headline}It {errors} that it judges, and gives no score for "
        f"{figures['frej'].value:.1f}% of the images."
    )


def cautions(evaluation: Evaluation) -> list[str]:
    """What limits the trust in the verdict."""
    found = [f"{note}." if not note.endswith(".") else note for note in evaluation.notes]
    scored = evaluation.scored
    for live, label, key in ((True, "live prints", "ferrlive"), (False, "fakes", "ferrfake")):
        groups = scored.groups(live)
        if not (scored.live == live).any():
            found.append(f"There are no {label}, so ACE and EER cannot be measured.")
        elif not groups:
            found.append(
                f"The {label} name no subjects or fingers, so the intervals are too narrow."
            )
        elif evaluation.figures[key].value == 0:
            bound = 100 * (1 - 0.05 ** (1 / groups))
            found.append(
                f"No error among the {label} of {groups} fingers or subjects still allows a true "
                f"rate of up to {bound:.0f}%, which a bootstrap cannot show."
            )
        elif groups < FEW_GROUPS:
            found.append(
                f"The {label} come from only {groups} fingers or subjects, so one more can move "
                f"their error by {100 / (groups + 1):.0f} points."
            )
    return found


def audit_findings(audit: Audit) -> list[str]:
    found = []
    for name, error in audit.shortcuts.items():
        what, advice = SHORTCUTS[name]
        if isnan(error):
            found.append(f"{what} could not be tried: too few images of a class show it.")
        else:
            meaning = advice if error < TELLTALE_ACE else "That is near chance, as it should be."
            found.append(f"{what} separates the classes with an ACE of {error:.1f}%. {meaning}")
    changed = {name: effect.decisions_changed for name, effect in audit.effects.items()}
    turns = ", ".join(f"{changed[name]:.1f}% for a {name}" for name in TURNS)
    found.append(f"Turning the image changes decisions: {turns}.")
    if max(changed[name] for name in TURNS) > TOLERATED:
        found[-1] += " Whoever holds a fake chooses its angle, so expect more errors."
    if changed.get("clean glass", 0) > TOLERATED:
        found.append(
            f"Cleaning the glass changes {changed['clean glass']:.1f}% of decisions: this model "
            "reads the dirt. Train it without --whole-frame."
        )
    found += [
        f"{effect.fakes_accepted:.1f}% of fakes pass once they are {name}: keep such images out."
        for name, effect in audit.effects.items()
        if name not in HARMLESS and effect.fakes_accepted > audit.fakes_accepted + TOLERATED / 2
    ]
    return found + [
        f"{rate:.1f}% of {name} are accepted." for name, rate in audit.intruders.items()
    ]
