"""Small databases of clubs, in which a member's habits and friends tell whether she smokes."""

from pathlib import Path

import numpy as np

MODEL = """\
Member(person)
Likes(person, pastime)
Friends(person, person)
Smokes(person)

Likes(x, +p) => Smokes(x)
Friends(x, y) ^ Smokes(x) => Smokes(y)
"""


def club(number, members=12):
    """Its evidence as lines, and whether each member smokes."""
    rng = np.random.default_rng(number)
    smokes = {f"P{number}{n:02}": n % 3 == 0 for n in rng.permutation(members)}
    lines = [f"Member({person})" for person in smokes]
    for person, smoker in smokes.items():
        lines.append(f"Likes({person}, {'Cards' if smoker != (rng.random() < 0.1) else 'Running'})")
        alike = [other for other in smokes if smokes[other] == smoker and other != person]
        lines.append(f"Friends({person}, {rng.choice(alike)})")
    return lines, smokes


def write_club(folder, number, lines, smokes):
    lines = [*lines, *(f"Smokes({person})" for person in smokes if smokes[person])]
    Path(folder, f"club{number}.db").write_text("\n".join(lines) + "\n")


def write_clubs(folder, count=4):
    folder = Path(folder)
    folder.mkdir()
    for number in range(count):
        write_club(folder, number, *club(number))
    (folder.parent / "clubs.mln").write_text(MODEL)
    return folder
