"""A small manual, model-written, whose terms are known."""

import random
from pathlib import Path

TERMS = ["flux valve", "spindle lock", "rotor", "gearbox", "brake pad", "torque limiter"]
DEFINITION = "A flux valve is a part that meters coolant into the rotor."
FRAMES = [
    "Inspect the {} before you open a {}.",
    "If a {} is worn, replace it and then test the {}.",
    "The {} sits behind the {} in most of them.",
    "You can clean a {} with the {} still in place.",
    "Never run the {} without a {}, or it may fail.",
]
PAGES = {
    "intro.md": f"# Parts\n\nThis page lists them.\n\n{DEFINITION}\n\nAll flux valves leak.\n",
    "more.md": (
        "The pitch control unit (PCU) turns each blade. A PCU has its own battery.\n\n"
        "Reset the PCU after a storm. Oil the gear box, and then shut the gear-box again.\n\n"
        "Torque limiter\n\nA clutch that slips when the load on the shaft is too great.\n"
    ),
}


def write_manual(folder="manual", pages=6):
    chance = random.Random(0)
    Path(folder).mkdir()
    for name, text in PAGES.items():
        Path(folder, name).write_text(text)
    for number in range(pages):
        lines = [frame.format(*chance.sample(TERMS, 2)) for frame in FRAMES * 2]
        Path(folder, f"{number}.md").write_text("\n\n".join(lines))
