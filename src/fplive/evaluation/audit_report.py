"""An audit as sentences, tables and JSON."""

from dataclasses import asdict
from math import isnan
from typing import Any

from fplive.evaluation.audit import BACKGROUND, PLACEMENT, Audit
from fplive.evaluation.changes import HARMLESS, TURNS
from fplive.evaluation.tables import Cell, Table
from fplive.files.text import counted

TELLTALE_ACE = 35  # percent; a shortcut that errs less than this is well clear of chance
TOLERATED = 5  # percent of decisions
SHORTCUTS = {
    BACKGROUND: (
        "The background alone, with the finger masked out,",
        "Live and fake images were captured on different dirt, so a low error from a model that "
        "reads the glass (--whole-frame) proves little. Capture both classes in turn, and clean "
        "the glass between them.",
    ),
    PLACEMENT: (
        "The finger's placement alone, that is its position and size,",
        "Fakes were placed differently from live fingers, which an attacker need not do. Vary "
        "the placement of both classes when you capture.",
    ),
}
# What follows "once they are", where a change's name does not.
CHANGED = {"clean glass": "on clean glass"} | {name: f"given a {name}" for name in TURNS}
CHANGED |= {
    "small contact": "only a small contact",
    "gamma 0.5": "brightened by gamma 0.5",
    "JPEG 90": "saved as JPEG 90",
}
OWN_PAIRS = (
    "The audit makes its own pairs, so its rates can differ from IAPAR and FNMR. Each finger has "
    "one template there, which is a fake if the finger has no live print."
)
AUDIT_LEGENDS = {
    "audit": (
        "Clean glass, turns and dimming should change no decision. The other changes take "
        "evidence away: there a refusal is right, and no fake should pass."
    ),
    "audit-composites": (
        "Each probe is made from the prints, and claims the finger whose fake or residue it holds. "
        "These are simulations. The genuine fingers show that the system does not simply "
        "refuse everything."
    ),
}


def audit_lines(audit: Audit) -> list[str]:
    return [
        f"Shortcut audit, on {counted(audit.images, 'image')}:",
        *(f"  - {f}" for f in audit_findings(audit)),
    ]


def audit_findings(audit: Audit) -> list[str]:
    found = []
    for name, error in audit.shortcuts.items():
        what, advice = SHORTCUTS[name]
        if isnan(error):
            found.append(f"{what} could not be tried: too few images of a class show it.")
        else:
            meaning = advice if error < TELLTALE_ACE else "That is too weak to be a shortcut."
            found.append(
                f"{what} separates the classes with an ACE of {error:.1f}%, against 50% by "
                f"chance. {meaning}"
            )
    changed = {name: effect.decisions_changed for name, effect in audit.effects.items()}
    if turned := {name: changed[name] for name in TURNS if name in changed}:
        turns = ", ".join(f"{rate:.1f}% for a {name}" for name, rate in turned.items() if rate)
        what = f"some decisions: {turns}" if turns else "no decision"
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
    found += [
        f"{rate:.1f}% of {name} are accepted."
        for name, rate in audit.non_finger_accept_rates.items()
    ]
    if audit.composites:
        found.append(OWN_PAIRS)
    return found + [
        f"With matching, {name} passes in {each.accepted:.1f}% of the audit's own "
        f"{counted(each.pairs, 'pair')}."
        for name, each in audit.composites.items()
        if each.accepted and not each.should_pass
    ]


def audit_tables(audit: Audit, data: str) -> list[Table]:
    header = ["change (percent)", "decisions changed", "fakes accepted", "refused"]
    rows: list[list[Cell]] = [
        ["unchanged", None, audit.fakes_accepted, audit.refused, audit.live_not_accepted]
    ]
    rows += [
        [name, each.decisions_changed, each.fakes_accepted, each.refused, each.live_not_accepted]
        for name, each in audit.effects.items()
    ]
    tables = [
        Table("audit", "The same prints, changed", data, [*header, "live not accepted"], rows)
    ]
    if audit.composites:
        header = ["probe", "should pass", "pairs", "accepted (percent)"]
        rows = [
            [name, "yes" if each.should_pass else "no", each.pairs, each.accepted]
            for name, each in audit.composites.items()
        ]
        title = "Composites, by the integrated score, on the audit's own pairs"
        tables.append(Table("audit-composites", title, data, header, rows))
    return tables


def audit_record(audit: Audit) -> dict[str, Any]:
    stored_names = {"non_finger_accept_rates": "intruders"}
    return {stored_names.get(name, name): value for name, value in asdict(audit).items()}
