"""A small table of molecules, whose class is their last group."""

from itertools import product

RINGS = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CCCC1", "c1ccsc1", "C1CC1", "c1ccoc1", "C1CCOC1"]
RINGS += ["C1CCC1", "c1cncnc1", "C1CCSC1", "C1CCOCC1", "c1cscn1", "C1CCCCCC1", "C1COC1", "c1cocn1"]


def acids_and_amines():
    rows = product(RINGS, ["C", "CC", "CCC"], {"acid": "C(=O)O", "amine": "CN"}.items())
    lines = (
        f"m{n},{ring}{chain}{end},{kind}\n" for n, (ring, chain, (kind, end)) in enumerate(rows)
    )
    return "name,smiles,kind\n" + "".join(lines)
