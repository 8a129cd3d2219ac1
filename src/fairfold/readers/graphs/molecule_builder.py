"""Building `Graphs` from RDKit molecules, with the atom features that the options name."""

from dataclasses import replace

import numpy as np

from fairfold.bundle import Json
from fairfold.data import chemistry
from fairfold.data.builder import Annotations, GraphBuilder, assemble
from fairfold.data.chemistry import Molecule, chem
from fairfold.data.graphs import Graphs
from fairfold.data.ogb_features import OgbGraph, ogb_graph
from fairfold.data.ragged import offsets_of
from fairfold.errors import FairfoldError


def has_ogb_features(options: Json) -> bool:
    return options.get("atom_features") == "ogb"


def check_molecule_options(options: Json) -> None:
    """Raise an error if an option denies what OGB's features always have."""
    for key, what in {"aromatic": "aromatic rings", "stereo": "stereochemistry"}.items():
        if has_ogb_features(options) and options.get(key) is False:
            raise FairfoldError(f"`atom_features: ogb` always reads {what}. Leave `{key}` out.")


class MoleculeBuilder:
    """Collects molecules as graphs, and counts in `repairs` what had to be changed."""

    def __init__(self, options: Json) -> None:
        self._options = options
        self._builder = GraphBuilder(chemistry.ATOM_ATTRIBUTES, chemistry.BOND_ATTRIBUTES)
        self._ogb_graphs: list[OgbGraph] = []
        self._smiles: list[str] = []
        self.repairs = self._builder.repairs

    def kept_part(self, written: Molecule) -> Molecule:
        """Return the part of a molecule that becomes its graph."""
        return chemistry.parent(written) if self._options.get("salts") == "strip" else written

    def add(self, written: Molecule) -> None:
        options, molecule = self._options, written
        if len(chem().GetMolFrags(written)) > 1:
            strip = options.get("salts") == "strip"
            action = "cut to their largest fragment" if strip else "kept whole"
            self.repairs[f"salts and mixtures {action}"] += 1
            molecule = self.kept_part(written)
        if has_ogb_features(options):
            is_valid = chemistry.sanitised(molecule)[1]
            self.repairs["molecules that RDKit cannot sanitise kept as written"] += not is_valid
            self._ogb_graphs.append(ogb_graph(molecule))
        else:
            self._builder.add(*chemistry.as_graph(molecule, options["aromatic"], self.repairs))
        if has_ogb_features(options) or options.get("stereo"):
            self._smiles.append(chemistry.canonical(molecule))

    def graphs(self) -> Graphs:
        """Return the molecules added so far as one collection."""
        graphs = self._with_ogb_features() if self._ogb_graphs else self._builder.graphs()
        return replace(graphs, smiles=tuple(self._smiles))

    def _with_ogb_features(self) -> Graphs:
        atoms, ends, bonds = zip(*self._ogb_graphs, strict=True)
        sizes = np.array([*map(len, atoms)])
        firsts = np.repeat(offsets_of(sizes)[:-1], [*map(len, ends)])
        nodes, edges = (Annotations.of_matrix(np.concatenate(rows)) for rows in (atoms, bonds))
        pairs = np.concatenate(ends) + firsts[:, None]
        return assemble(sizes, nodes, pairs, edges, self.repairs, directed=False)
