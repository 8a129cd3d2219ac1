"""A small table of molecules, whose class is their last group."""

import random
from itertools import product

RINGS = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CCCC1", "c1ccsc1", "C1CC1", "c1ccoc1", "C1CCOC1"]
RINGS += ["C1CCC1", "c1cncnc1", "C1CCSC1", "C1CCOCC1", "c1cscn1", "C1CCCCCC1", "C1COC1", "c1cocn1"]


def acids_and_amines():
    rows = product(RINGS, ["C", "CC", "CCC"], {"acid": "C(=O)O", "amine": "CN"}.items())
    lines = (
        f"m{n},{ring}{chain}{end},{kind}\n" for n, (ring, chain, (kind, end)) in enumerate(rows)
    )
    return "name,smiles,kind\n" + "".join(lines)


def measured(seed=0):
    """The same molecules, with two measurements and two assays. The second of each has gaps."""
    rng, lines = random.Random(seed), ["name,smiles,size,charge,acid,long"]
    for number, line in enumerate(acids_and_amines().splitlines()[1:]):
        name, smiles, kind = line.split(",")
        atoms, is_acid = sum(map(str.isalpha, smiles)), int(kind == "acid")
        size, charge = 100 + atoms + rng.gauss(0, 0.3), 1 - 2 * is_acid + rng.gauss(0, 0.1)
        gaps = ("", "") if number % 5 == 0 else (f"{charge:.3f}", int(number % 6 > 3))
        lines.append(f"{name},{smiles},{size:.3f},{gaps[0]},{is_acid},{gaps[1]}")
    return "\n".join(lines) + "\n"
