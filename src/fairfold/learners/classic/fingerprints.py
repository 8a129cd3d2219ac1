"""RDKit's count fingerprints of molecules, folded to a fixed length or not."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.data import chemistry
from fairfold.data.chemistry import Molecule
from fairfold.data.graphs import Graphs
from fairfold.data.ragged import offsets_of, positions_of
from fairfold.errors import FairfoldError

_LONGEST_PATH = 5
_LEAST_LOG_P = -5


class Counts(NamedTuple):
    """Unfolded fingerprints: the features of each molecule, and how often it has each."""

    offsets: Array
    """Where each molecule's features start."""
    features: Array
    """RDKit's identifiers, which are the same in any data set."""
    counts: Array

    @classmethod
    def of(cls, rows: Sequence[tuple[Array, Array]]) -> Self:
        """Join the features and the counts of single molecules."""
        features, counts = map(np.concatenate, zip(_row({}), *rows, strict=True))
        return cls(offsets_of(np.array([len(row[0]) for row in rows], np.int64)), features, counts)

    def take(self, units: Array) -> "Counts":
        entries, sizes = positions_of(self.offsets, units), np.diff(self.offsets)[units]
        return Counts(offsets_of(sizes), self.features[entries], self.counts[entries])


def morgan(
    graphs: Graphs,
    radius: int = 2,
    bits: int = 2048,
    counts: bool = True,
    chirality: bool | None = None,
) -> sparse.csr_array:
    """Return each graph's folded Morgan fingerprint: `counts`, or else bits. Radius 2 is ECFP4."""
    molecules, is_chiral = _molecules(graphs), _is_chiral(graphs, chirality)
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    generator = GetMorganGenerator(radius=radius, fpSize=bits, includeChirality=is_chiral)
    found = Counts.of(
        [_row(generator.GetCountFingerprint(m).GetNonzeroElements()) for m in molecules]
    )
    values = (found.counts if counts else found.counts > 0).astype(np.float32)
    indices = found.features.astype(np.int32), found.offsets.astype(np.int32)
    return sparse.csr_array((values, *indices), (len(graphs), bits))


def unfolded(graphs: Graphs, names: Sequence[str], chirality: bool | None) -> list[Counts]:
    """Return the graphs' fingerprints of each of these `names`."""
    molecules, is_chiral = _molecules(graphs), _is_chiral(graphs, chirality)
    counters = [_counter(name, is_chiral) for name in names]
    rows = [[_row(count(molecule)) for count in counters] for molecule in molecules]
    return [Counts.of([row[kind] for row in rows]) for kind in range(len(names))]


def _molecules(graphs: Graphs) -> Iterator[Molecule]:
    elements = chemistry.elements()
    if not (graphs.smiles or any(name in elements for name in graphs.node_names)):
        raise FairfoldError(
            "fingerprints need molecules: SMILES, SDF, or nodes that are labelled with "
            "elements. For TU data, give those as `node_names`."
        )
    return chemistry.molecules(graphs)


def _is_chiral(graphs: Graphs, chirality: bool | None) -> bool:
    """Return whether fingerprints tell stereoisomers apart. By default they do if the data does."""
    if chirality and not graphs.smiles:
        raise FairfoldError("`chirality` needs a data set that is read with `stereo: true`.")
    return bool(graphs.smiles) if chirality is None else chirality


def _row(counts: Mapping[int, int]) -> tuple[Array, Array]:
    return np.array(list(counts), np.uint64), np.array(list(counts.values()), np.int32)


def _counter(name: str, is_chiral: bool) -> Callable[[Molecule], Mapping[int, int]]:
    """Return the function that counts the features of the fingerprint `name` in a molecule."""
    from rdkit.Chem import rdFingerprintGenerator

    generator: Any
    match name:
        case "properties":
            return _properties
        case "paths":
            generator = rdFingerprintGenerator.GetRDKitFPGenerator(
                maxPath=_LONGEST_PATH, numBitsPerFeature=1
            )
        case "pairs":
            generator = rdFingerprintGenerator.GetAtomPairGenerator(includeChirality=is_chiral)
        case "torsions":
            generator = rdFingerprintGenerator.GetTopologicalTorsionGenerator(
                includeChirality=is_chiral
            )
        case _:
            roles = (
                rdFingerprintGenerator.GetMorganFeatureAtomInvGen()
                if name.startswith("fcfp")
                else None
            )
            generator = rdFingerprintGenerator.GetMorganGenerator(
                int(name[-1]) // 2, includeChirality=is_chiral, atomInvariantsGenerator=roles
            )
    return lambda molecule: generator.GetSparseCountFingerprint(molecule).GetNonzeroElements()


def _properties(molecule: Molecule) -> dict[int, int]:
    """Count eleven bulk properties, in steps of about a quarter of their spread among drugs."""
    from rdkit.Chem import rdMolDescriptors

    log_p, refractivity = rdMolDescriptors.CalcCrippenDescriptors(molecule)
    steps = (
        (log_p - _LEAST_LOG_P) / 0.375,
        refractivity / 6.25,
        rdMolDescriptors.CalcTPSA(molecule) / 7.5,
        rdMolDescriptors.CalcExactMolWt(molecule) / 22.5,
        rdMolDescriptors.CalcFractionCSP3(molecule) / 0.05,
        molecule.GetNumHeavyAtoms() / 1.5,
        rdMolDescriptors.CalcNumHBD(molecule) / 0.3,
        rdMolDescriptors.CalcNumHBA(molecule) / 0.5,
        rdMolDescriptors.CalcNumRotatableBonds(molecule) / 0.75,
        rdMolDescriptors.CalcNumRings(molecule) / 0.3,
        rdMolDescriptors.CalcNumAromaticRings(molecule) / 0.25,
    )
    counts = (int(round(step, 6)) for step in steps)  # Sums depend a little on the atoms' order.
    return {feature: count for feature, count in enumerate(counts) if count > 0}
