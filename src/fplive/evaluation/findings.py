"""What the figures mean, in words that a user can act on. The terminal and the page share them."""

from collections.abc import Mapping
from math import isnan

from fplive.evaluation.audit import BACKGROUND, PLACEMENT, Audit
from fplive.evaluation.changes import HARMLESS, TURNS
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.materials import named_materials
from fplive.evaluation.representation import MOST_BYTES
from fplive.evaluation.scored import Outcomes, Scored
from fplive.evaluation.sensors import Overview
from fplive.limits import MEBIBYTE
from fplive.metrics.bootstrap import Estimate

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
# What follows "once they are", where a change's name does not.
CHANGED = {"clean glass": "on clean glass"} | {name: f"given a {name}" for name in TURNS}
CHANGED |= {
    "small contact": "only a small contact",
    "gamma 0.5": "brightened by gamma 0.5",
    "JPEG 90": "saved as JPEG 90",
}
FIGURE_NAMES = {
    "LivDet, at 50": {
        "strict_ace": "Strict ACE (a -1000 is an error)",
        "ace": "ACE",
        "accuracy": "Accuracy",
        "frej": "Frej",
        "ferrlive": "Ferrlive",
        "ferrfake": "Ferrfake",
        "fcorrlive": "Fcorrlive",
        "fcorrfake": "Fcorrfake",
    },
    "Biometric error rates": {
        "eer": "EER",
        "svm_eer": "EER of the SVM alone",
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
        "apcer": "APCER, the highest of a material",
    },
}
MATERIAL_FIGURES = {
    "strict_ferrfake": "Not detected",
    "apcer": "APCER (accepted, of those scored)",
    "apnrr": "APNRR (no score)",
}
INTEGRATED_FIGURES = {
    "fnmr": "FNMR (genuine rejected)",
    "fmr": "FMR (impostors accepted)",
    "iapmr": "IAPMR (attacks accepted)",
    "accuracy": "Integrated accuracy",
    "strict_accuracy": "The same, a -1000 as an error",
    "frej": "Pairs without a score",
}
EMBEDDING_FIGURES = {
    "strict_ace": "Strict ACE",
    "ferrlive": "Ferrlive",
    "ferrfake": "Ferrfake",
    "eer": "EER",
}


def figure_tables(evaluation: Evaluation) -> dict[str, dict[str, Estimate]]:
    figures = evaluation.figures
    tables = {
        title: {label: figures[key] for key, label in names.items() if key in figures}
        for title, names in FIGURE_NAMES.items()
    }
    for material in evaluation.scored.materials():
        tables[f"Material: {material}"] = {
            label: figures[f"{key}/{material}"] for key, label in MATERIAL_FIGURES.items()
        }
    if evaluation.integrated:
        found = evaluation.integrated.figures
        integrated = {label: found[key] for key, label in INTEGRATED_FIGURES.items()}
        by_material = {
            key.replace("iapmr/", "IAPMR, ", 1): rate
            for key, rate in found.items()
            if key.startswith("iapmr/")
        }
        tables["Integrated score, at 50"] = integrated | (
            by_material if len(by_material) > 1 else {}
        )
    if evaluation.representation:
        found = evaluation.representation.figures
        tables["A linear classifier on the embeddings"] = {
            label: found[key] for key, label in EMBEDDING_FIGURES.items()
        }
    return tables


def full_verdict(evaluation: Evaluation) -> list[str]:
    """Of liveness, and then of each other form that was measured."""
    sentences = verdict(evaluation.scored, evaluation.figures)
    sentences[1:1] = evaluation.problems
    if evaluation.integrated:
        figures = evaluation.integrated.figures
        fates = [
            f"{verb} {figures[key].counts_text()} {kind} ({key.upper()} {figures[key].value:.2f}%)"
            for key, verb, kind in (
                ("fnmr", "rejects", "genuine pairs"),
                ("fmr", "accepts", "impostors"),
                ("iapmr", "accepts", "attacks"),
            )
            if not isnan(figures[key].value)
        ]
        sentences.append(f"With matching, it {', '.join(fates)}.")
    if found := evaluation.representation:
        fit = "within" if found.within_limit else "OVER"
        sentences.append(
            f"An embedding takes {found.size} bytes ({found.values} of {found.value_type}), {fit} "
            f"LivDet's limit of {MOST_BYTES}."
        )
        if not isnan(error := found.figures["strict_ace"].value):
            sentences.append(
                f"A fresh linear classifier on the embeddings has a strict ACE of {error:.1f}%, "
                f"{found.fitted}."
            )
    return sentences


def overview_verdict(overview: Overview) -> list[str]:
    if not overview.averaged:
        return ["No sensor has both live prints and fakes, so there is no average."]
    strict = overview.strict_ace
    worst = max(overview.averaged, key=lambda each: each.evaluation.figures["strict_ace"].value)
    sentences = [
        f"Average strict ACE {strict.value:.1f}% (95% interval {strict.interval_text()}) over "
        f"{_some(len(overview.averaged), 'sensor')}, which counts an image without a score as an "
        "error."
    ]
    if len(overview.averaged) > 1 and (error := worst.evaluation.figures["strict_ace"].value):
        sentences.append(f"The worst is {worst.label}, with {error:.1f}%.")
    return sentences


def overview_cautions(overview: Overview) -> list[str]:
    """The root's own, then the sensors', with their audits. One that several share stands once."""
    sensors: dict[str, list[str]] = {}
    for each in overview.results:
        audited = audit_findings(each.evaluation.audit) if each.evaluation.audit else []
        for note in cautions(each.evaluation) + audited:
            sensors.setdefault(note, []).append(each.label)
    return overview.notes + [f"{', '.join(labels)}: {note}" for note, labels in sensors.items()]


def verdict(scored: Scored, figures: Mapping[str, Estimate]) -> list[str]:
    """Sentences, the headline first. ACE comes last, since refusing hard images improves it."""
    strict, ace = figures["strict_ace"], figures["ace"]
    lives, fakes = scored.outcomes(live=True), scored.outcomes(live=False)
    sentences = []
    if not isnan(strict.value):
        sentences.append(
            f"Strict ACE {strict.value:.1f}% (95% interval {strict.interval_text()}), which counts "
            "an image without a score as an error."
        )
    if lives.total:
        sentences.append(f"Of {_some(lives.total, 'live print')}, it rejects {_fates(lives)}.")
    if fakes.total:
        sentences.append(f"Of {_some(fakes.total, 'fake')}, it accepts {_fates(fakes)}.")
    sentences += material_findings(scored)
    if not isnan(ace.value) and (refused := lives.refused + fakes.refused):
        sentences.append(
            f"Leaving out the {_some(refused, 'image')} without a score, as LivDet does, gives "
            f"ACE {ace.value:.1f}% ({ace.interval_text()})."
        )
    return sentences


def worst_material(scored: Scored) -> str | None:
    """None where every fake was detected, or none names its material."""
    materials = named_materials(scored)
    return next((name for name, fakes in materials.items() if fakes.errors.events), None)


def material_findings(scored: Scored) -> list[str]:
    worst = worst_material(scored)
    if worst is None:
        return []
    materials = scored.materials()

    def account(material: str) -> str:
        fakes = materials[material]
        return f"of {_some(fakes.total, 'fake')}, it accepts {_fates(fakes)}"

    found = [f"The worst material is {worst}: {account(worst)}."]
    # Refusals can make one material the worst, while another lets more attacks through.
    passing = max(materials, key=lambda name: materials[name].misjudged / materials[name].total)
    if passing != worst:
        found.append(f"The one that passes most often is {passing}: {account(passing)}.")
    return found


def _fates(images: Outcomes) -> str:
    misjudged, refused = (
        f"{count} ({100 * count / images.total:.1f}%)" if count else "none"
        for count in (images.misjudged, images.refused)
    )
    return f"{misjudged} and gives no score for {refused}" if images.refused else misjudged


def _some(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def cautions(evaluation: Evaluation) -> list[str]:
    """What limits the trust in the verdict."""
    found = [f"{note}." if not note.endswith(".") else note for note in evaluation.notes]
    scored = evaluation.scored
    for live, label, key in ((True, "live prints", "ferrlive"), (False, "fakes", "ferrfake")):
        groups = scored.groups(live)
        if not (scored.live == live).any():
            found.append(f"There are no {label}, so ACE and EER cannot be measured.")
        elif isnan(evaluation.figures[key].value):
            found.append(f"None of the {label} got a score, so ACE and EER cannot be measured.")
        elif not groups:
            found.append(
                f"The {label} name no subjects or fingers, so the intervals take the images as "
                "independent, and are too narrow if they are not."
            )
        elif evaluation.figures[key].value == 0:
            bound = 100 * (1 - 0.05 ** (1 / groups))
            found.append(
                f"No error among the {label} of {groups} fingers or subjects still allows a true "
                f"rate of up to {bound:.0f}%, if the images of each pass or fail together."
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
            meaning = advice if error < TELLTALE_ACE else "That is no shortcut."
            found.append(
                f"{what} separates the classes with an ACE of {error:.1f}%, against 50% by "
                f"chance. {meaning}"
            )
    changed = {name: effect.decisions_changed for name, effect in audit.effects.items()}
    if turned := {name: changed[name] for name in TURNS if name in changed}:
        turns = ", ".join(f"{rate:.1f}% for a {name}" for name, rate in turned.items() if rate)
        what = f"decisions: {turns}" if turns else "no decision"
        found.append(f"Turning the image changes {what}.")
        if max(turned.values()) > TOLERATED:
            found[-1] += " Whoever holds a fake chooses its angle, so expect more errors."
    if changed.get("clean glass", 0) > TOLERATED:
        found.append(
            f"Cleaning the glass changes {changed['clean glass']:.1f}% of decisions: this model "
            "reads the dirt. Train it on the finger alone (in fplive, without --whole-frame)."
        )
    found += [
        f"{effect.fakes_accepted:.1f}% of fakes pass once they are {CHANGED.get(name, name)}, "
        f"against {audit.fakes_accepted:.1f}% unchanged"
        + ("." if name in HARMLESS else ": keep such images out.")
        for name, effect in audit.effects.items()
        if effect.more_fakes_pass
    ]
    found += [f"{rate:.1f}% of {name} are accepted." for name, rate in audit.intruders.items()]
    return found + [
        f"With matching, {name} passes in {each.accepted:.1f}% of {each.pairs} pairs."
        for name, each in audit.composites.items()
        if each.accepted and not each.should_pass
    ]


def cost(evaluation: Evaluation) -> list[str]:
    """Time and memory, where they were measured."""
    lines = []
    if (seconds := evaluation.seconds_per_image) is not None:
        lines.append(f"Time per image: {1000 * seconds:.1f} ms {evaluation.timing}")
    if peak := evaluation.peak_bytes:
        lines.append(f"Peak memory: {peak / MEBIBYTE:.0f} MiB")
    return lines
