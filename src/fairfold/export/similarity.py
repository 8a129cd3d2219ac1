"""The Tanimoto similarity of molecules to the nearest of some others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from fairfold.bundle import Array, Bundle
from fairfold.data import chemistry
from fairfold.data.graphs import Graphs
from fairfold.data.ragged import offsets_of

_RADIUS, _BITS = 2, 2048
"""Exported models hold fingerprints of these settings, so a change needs a new format."""
_BLOCK_MOLECULES = 64
"""How many molecules are compared with all the others at a time."""


@dataclass(frozen=True)
class KnownMolecules:
    """The fingerprints and the ids of the molecules that a model was trained on."""

    fingerprints: sparse.csr_array
    ids: Sequence[str]

    def to_bundle(self) -> Bundle:
        bits, offsets = self.fingerprints.indices.astype(np.uint16), self.fingerprints.indptr
        return Bundle({"bits": bits, "offsets": offsets}, {"ids": list(self.ids)})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls(_matrix(bundle.arrays["bits"], bundle.arrays["offsets"]), bundle.meta["ids"])


def fingerprints(graphs: Graphs) -> sparse.csr_array:
    """Return the Morgan bits (ECFP4) of each molecule, without stereochemistry."""
    chemistry.chem()
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    generator = GetMorganGenerator(radius=_RADIUS, fpSize=_BITS)
    rows = [list(generator.GetFingerprint(m).GetOnBits()) for m in chemistry.molecules(graphs)]
    bits = np.array([bit for row in rows for bit in row], np.int32)
    return _matrix(bits, offsets_of(np.array([len(row) for row in rows])))


def nearest(new: sparse.csr_array, known: sparse.csr_array) -> tuple[Array, Array]:
    """Return each new fingerprint's greatest similarity to a known one, and the first such row."""
    similarities, rows = np.zeros(new.shape[0]), np.zeros(new.shape[0], np.int64)
    sizes = np.diff(known.indptr).astype(np.float32)[:, None]
    for start in range(0, new.shape[0], _BLOCK_MOLECULES):
        block = slice(start, start + _BLOCK_MOLECULES)
        dense = new[block].toarray().T
        shared = known @ dense
        either = np.maximum(sizes + dense.sum(axis=0) - shared, 1)
        rows[block] = (shared / either).argmax(axis=0)
        best = rows[block], np.arange(dense.shape[1])
        similarities[block] = shared[best].astype(np.float64) / either[best]
    return similarities, rows


def _matrix(bits: Array, offsets: Array) -> sparse.csr_array:
    ones, shape = np.ones(len(bits), np.float32), (len(offsets) - 1, _BITS)
    return sparse.csr_array((ones, bits.astype(np.int32), offsets.astype(np.int32)), shape)
