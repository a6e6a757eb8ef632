"""What the figures mean, in words that a user can act on. The terminal and the page share them."""

from collections.abc import Mapping
from math import isnan

from fplive.evaluation.embeddings import MOST_BYTES
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.pairs import Integrated
from fplive.evaluation.scored import Outcomes, Scored, worst_first
from fplive.files.text import counted
from fplive.limits import MEBIBYTE
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.counts import Rate

FEW_GROUPS = 30
UNGROUPED = (
    "The names do not give two or more subjects or fingers in each class, so this error estimate "
    "is optimistic: capture more fingers, or name them in a CSV manifest."
)


def full_verdict(evaluation: Evaluation) -> list[str]:
    """Of liveness, and then of each other form that was measured."""
    sentences = verdict(evaluation.scored, evaluation.figures)
    sentences[1:1] = evaluation.problems
    if evaluation.integrated:
        sentences += _integrated_verdict(evaluation.integrated)
    if found := evaluation.representation:
        fit = "within" if found.within_limit else "over"
        sentences.append(
            f"An embedding takes {counted(found.size, 'byte')} ({counted(found.values, 'value')} "
            f"of {found.value_type}), which is {fit} LivDet's limit of {MOST_BYTES}."
        )
        if not isnan(error := found.figures["strict_ace"].value):
            sentences.append(
                f"A fresh linear classifier on the embeddings has a strict ACE of {error:.1f}%, "
                f"{found.fitted}."
            )
    return sentences


def _integrated_verdict(integrated: Integrated) -> list[str]:
    figures = integrated.figures
    fates = [
        f"{verb} {rate.events} of {counted(rate.total, *kind)} ({name} {rate.value:.2f}%)"
        for key, name, verb, *kind in (
            ("fnmr", "FNMR", "rejects", "genuine pair"),
            ("fmr", "FMR", "accepts", "impostor"),
            ("iapmr", "IAPAR", "accepts", "attack on a live template", "attacks on live templates"),
        )
        for rate in figures[key].counts
        if rate.total
    ]
    sentences = [f"With matching, it {', '.join(fates)}."]
    sentences += worst_iapar_findings(integrated.named_materials())
    if not isnan(riapar := figures["riapar"].value):
        sentences.append(f"RIAPAR, the highest IAPAR of a material plus FNMR, is {riapar:.2f}%.")
    return sentences


def worst_iapar_findings(accepted: Mapping[str, Rate]) -> list[str]:
    """Names the material whose attacks are accepted most often, unless none is accepted."""
    if not any(rate.events for rate in accepted.values()):
        return []
    name, rate = max(accepted.items(), key=lambda each: (each[1].value, each[1].total))
    return [
        f"With matching, the worst material is {name}: it accepts {rate.events} of "
        f"{counted(rate.total, 'attack')} (IAPAR {rate.value:.2f}%)."
    ]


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
        sentences.append(f"Of {counted(lives.total, 'live print')}, it rejects {_fates(lives)}.")
    if fakes.total:
        sentences.append(f"Of {counted(fakes.total, 'fake')}, it accepts {_fates(fakes)}.")
    sentences += material_findings(scored)
    if not isnan(ace.value) and (refused := lives.refused + fakes.refused):
        sentences.append(
            f"Leaving out the {counted(refused, 'image')} without a score, as LivDet does, gives "
            f"ACE {ace.value:.1f}% ({ace.interval_text()})."
        )
    return sentences


def worst_material(scored: Scored) -> str | None:
    """None where every fake was detected, or none names its material."""
    materials = scored.named_materials()
    return next((name for name, fakes in materials.items() if fakes.errors.events), None)


def material_findings(scored: Scored) -> list[str]:
    return worst_material_findings(scored.named_materials())


def worst_material_findings(materials: Mapping[str, Outcomes]) -> list[str]:
    """Names the worst of these materials, unless every fake was detected."""
    materials = worst_first(materials)
    worst = next((name for name, fakes in materials.items() if fakes.errors.events), None)
    if worst is None:
        return []

    def account(material: str) -> str:
        fakes = materials[material]
        return f"of {counted(fakes.total, 'fake')}, it accepts {_fates(fakes)}"

    found = [f"The worst material is {worst}: {account(worst)}."]
    # Refusals can make one material the worst, while another lets more attacks through.
    passing = max(materials, key=lambda name: materials[name].misjudged / materials[name].total)
    if passing != worst:
        found.append(f"The material that passes most often is {passing}: {account(passing)}.")
    return found


def _fates(images: Outcomes) -> str:
    misjudged, refused = (
        f"{count} ({100 * count / images.total:.1f}%)" if count else "none"
        for count in (images.misjudged, images.refused)
    )
    return f"{misjudged} and gives no score for {refused}" if images.refused else misjudged


def cautions(evaluation: Evaluation) -> list[str]:
    """What limits the trust in the verdict."""
    found = [f"{note}." if not note.endswith(".") else note for note in evaluation.notes]
    scored = evaluation.scored
    for live, label, key in ((True, "live prints", "ferrlive"), (False, "fakes", "ferrfake")):
        groups = scored.groups(live)
        sources = counted(groups, "finger or subject", "fingers or subjects")
        if not (scored.live == live).any():
            found.append(f"There are no {label}, so ACE and EER cannot be measured.")
        elif isnan(evaluation.figures[key].value):
            found.append(f"None of the {label} got a score, so ACE and EER cannot be measured.")
        elif not groups:
            found.append(
                f"The {label} name no subjects or fingers, so the intervals assume that the images "
                "are independent. If they are not, the intervals are too narrow."
            )
        elif evaluation.figures[key].value == 0:
            bound = 100 * (1 - 0.05 ** (1 / groups))
            found.append(
                f"It made no error on the {label}, but they come from {sources}, so the true rate "
                f"may be up to {bound:.0f}% if the images of each pass or fail together."
            )
        elif groups < FEW_GROUPS:
            found.append(
                f"The {label} come from only {sources}, so one more could move "
                f"their error rate by {100 / (groups + 1):.0f} points."
            )
    return found


def cost(evaluation: Evaluation) -> list[str]:
    """Time and memory, where they were measured."""
    lines = []
    if (seconds := evaluation.seconds_per_image) is not None:
        lines.append(f"Time per image: {1000 * seconds:.1f} ms {evaluation.timing}")
    if peak := evaluation.peak_bytes:
        lines.append(f"Peak memory: {peak / MEBIBYTE:.0f} MiB")
    return lines
