"""The atom and bond features of the Open Graph Benchmark's molecules (Hu et al. 2020).

Each feature is an index, which models such as OGB's `AtomEncoder` look up in an embedding.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairfold.bundle import Array
from fairfold.data.chemistry import Molecule, perceived

_CHIRALITIES = ("CHI_UNSPECIFIED", "CHI_TETRAHEDRAL_CW", "CHI_TETRAHEDRAL_CCW", "CHI_OTHER")
_HYBRIDISATIONS = ("SP", "SP2", "SP3", "SP3D", "SP3D2")
_BOND_TYPES = ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")
_BOND_STEREO = ("STEREONONE", "STEREOZ", "STEREOE", "STEREOCIS", "STEREOTRANS")


class OgbGraph(NamedTuple):
    """One molecule in OGB's features."""

    atoms: Array
    """A row of nine indices for each atom."""
    ends: Array
    """The two atoms of each bond, which is listed once."""
    bonds: Array
    """A row of three indices for each bond."""


def ogb_graph(written: Molecule) -> OgbGraph:
    """Return a molecule's graph. Hydrogens that cannot be implicit, such as `[2H]`, are nodes."""
    molecule = perceived(written)
    atoms = [*map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))]
    bonds = [*map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))]
    ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]
    return OgbGraph(
        np.array([*map(_atom_features, atoms)], np.int32).reshape(-1, 9),
        np.array(ends, np.int32).reshape(-1, 2),
        np.array([*map(_bond_features, bonds)], np.int32).reshape(-1, 3),
    )


def _atom_features(atom: Molecule) -> tuple[int, ...]:
    return (
        _index(atom.GetAtomicNum(), range(1, 119)),
        _index(atom.GetChiralTag().name, _CHIRALITIES),
        _index(atom.GetTotalDegree(), range(11)),
        _index(atom.GetFormalCharge(), range(-5, 6)),
        _index(atom.GetTotalNumHs(), range(9)),
        _index(atom.GetNumRadicalElectrons(), range(5)),
        _index(atom.GetHybridization().name, _HYBRIDISATIONS),
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )


def _bond_features(bond: Molecule) -> tuple[int, ...]:
    return (
        _index(bond.GetBondType().name, _BOND_TYPES),
        _index(bond.GetStereo().name, _BOND_STEREO),
        bond.GetIsConjugated(),
    )


def _index(value: object, usual: Sequence[object]) -> int:
    """Return the position of a value among the usual ones. All others share the next index."""
    return usual.index(value) if value in usual else len(usual)
