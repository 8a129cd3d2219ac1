"""Converting RDKit molecules to graphs and back. A node is a heavy atom, and an edge a bond."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from fairfold.data.graphs import Graphs
from fairfold.data.ragged import owners_of
from fairfold.errors import FairfoldError

ATOM_ATTRIBUTES = ("charge", "aromatic", "hydrogens", "ring")
BOND_ATTRIBUTES = ("ring", "conjugated")

Molecule = Any


@cache
def chem() -> Any:
    """Return RDKit's `Chem` module, which is optional and is imported on first use."""
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise FairfoldError(
            "molecules need RDKit. Run `pip install rdkit`, or install fairfold[chem]."
        ) from None
    rdBase.DisableLog("rdApp.*")  # Rejected molecules are counted instead.
    return Chem


def sanitised(written: Molecule) -> tuple[Molecule, bool]:
    """Return a sanitised copy of a molecule, and whether the molecule is chemically valid.

    Sanitising perceives rings, aromaticity and hydrogens. An invalid molecule keeps its atoms and
    bonds as they were written.
    """
    molecule = chem().Mol(written)
    if not chem().SanitizeMol(molecule, catchErrors=True):
        return molecule, True
    molecule = chem().Mol(written)
    molecule.UpdatePropertyCache(strict=False)
    chem().FastFindRings(molecule)
    return molecule, False


def perceived(written: Molecule) -> Molecule:
    """Return a molecule as RDKit's parsers do: sanitised, with stereochemistry assigned, and
    without the hydrogen atoms that can be implicit.

    A molecule that they would reject for an unusual valence is perceived in every other respect.
    """
    molecule, steps = chem().RemoveHs(written, sanitize=False), chem().SanitizeFlags
    if chem().SanitizeMol(attempt := chem().Mol(molecule), catchErrors=True):
        attempt = sanitised(molecule)[0]
        but_valence = steps.SANITIZE_ALL ^ steps.SANITIZE_PROPERTIES
        if chem().SanitizeMol(attempt, but_valence, catchErrors=True):
            attempt = sanitised(molecule)[0]
    chem().AssignStereochemistry(attempt, cleanIt=True)
    return attempt


def canonical(written: Molecule, stereo: bool = True) -> str:
    """Return the one SMILES that all spellings of a molecule share.

    Without `stereo`, its stereoisomers and its isotopologues share it too.
    """
    molecule = written if stereo else chem().RemoveAllHs(written, sanitize=False)
    return str(chem().MolToSmiles(perceived(molecule), isomericSmiles=stereo))


def parent(molecule: Molecule) -> Molecule:
    """Return a molecule without its counter-ions and solvents.

    The parent is the fragment with the most heavy atoms, among the organic ones if there are any.
    """

    def rank(part: Molecule) -> tuple[bool, int, str]:
        is_organic = any(atom.GetSymbol() == "C" for atom in part.GetAtoms())
        return is_organic, part.GetNumHeavyAtoms(), chem().MolToSmiles(part)

    if len(chem().GetMolFrags(molecule)) < 2:
        return molecule
    return max(chem().GetMolFrags(molecule, asMols=True, sanitizeFrags=False), key=rank)


def scaffold(written: Molecule) -> str:
    """Return the SMILES of the Bemis-Murcko scaffold of a molecule's parent.

    Stereochemistry is ignored. The result is empty if the parent has no ring.
    """
    from rdkit.Chem.Scaffolds.MurckoScaffold import GetScaffoldForMol

    molecule, is_valid = sanitised(parent(written))
    core = GetScaffoldForMol(molecule) if is_valid else chem().MurckoDecompose(molecule)
    return str(chem().MolToSmiles(core, isomericSmiles=False))


def ogb_scaffold(written: Molecule) -> str:
    """Return the scaffold by which OGB splits: that of the whole molecule, with stereochemistry."""
    core = chem().MurckoDecompose(perceived(written))
    core.ClearComputedProps()
    core.UpdatePropertyCache(strict=False)
    chem().GetSymmSSSR(core)
    return str(chem().MolToSmiles(core))


def as_graph(
    written: Molecule, aromatic: bool, repairs: Counter[str]
) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
    """Return a molecule's nodes and edges, as `GraphBuilder.add` takes them.

    If `aromatic` is false, aromatic rings get single and double bonds.
    """
    molecule, is_valid = sanitised(written)
    repairs["molecules that RDKit cannot sanitise kept as written"] += not is_valid
    drawn = chem().Mol(molecule if aromatic else written)
    if not aromatic:
        chem().KekulizeIfPossible(drawn, clearAromaticFlags=True)
    atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    heavy = [atom for atom in atoms if atom.GetAtomicNum() != 1]
    repairs["hydrogen atoms left out"] += molecule.GetNumAtoms() - len(heavy)
    position = {atom.GetIdx(): at for at, atom in enumerate(heavy)}
    nodes = [
        (a.GetSymbol(), a.GetFormalCharge(), a.GetIsAromatic(), a.GetTotalNumHs(True), a.IsInRing())
        for a in heavy
    ]
    edges = []
    for index in range(molecule.GetNumBonds()):
        bond, kind = molecule.GetBondWithIdx(index), drawn.GetBondWithIdx(index).GetBondType()
        ends = position.get(bond.GetBeginAtomIdx()), position.get(bond.GetEndAtomIdx())
        if None not in ends:
            edges.append((*ends, kind.name.lower(), bond.IsInRing(), bond.GetIsConjugated()))
    return nodes, edges


def molecules(graphs: Graphs) -> Iterator[Molecule]:
    """Yield each graph's molecule: from its SMILES if it has one, or else from its nodes."""
    if graphs.smiles:
        return (perceived(chem().MolFromSmiles(text, sanitize=False)) for text in graphs.smiles)
    return (as_molecule(graphs.take(np.array([unit]))) for unit in range(len(graphs)))


def as_molecule(graph: Graphs) -> Molecule:
    """Return the molecule of a single graph whose node labels are element symbols.

    Hydrogens are implicit unless the graph has an attribute that counts them.
    """
    molecule, kinds = chem().RWMol(), chem().BondType.names
    for code, row in zip(graph.node_labels[:, 0], graph.node_attributes.tolist(), strict=True):
        atom = chem().Atom(elements().get(graph.node_names[code], 0))
        known = dict(zip(graph.node_attribute_names, row, strict=False))
        atom.SetFormalCharge(int(known.get("charge", 0)))
        if "hydrogens" in known:
            atom.SetNumExplicitHs(int(known["hydrogens"]))
            atom.SetNoImplicit(True)
        molecule.AddAtom(atom)
    owners = owners_of(graph.arc_offsets)
    for arc in np.flatnonzero(owners < graph.neighbours):
        name = graph.edge_names[graph.edge_labels[arc, 0]] if graph.edge_names else "single"
        kind = kinds.get(name.upper(), kinds["UNSPECIFIED"])
        molecule.AddBond(int(owners[arc]), int(graph.neighbours[arc]), kind)
    return sanitised(molecule)[0]


@cache
def elements() -> dict[str, int]:
    """Return the atomic number of each element symbol."""
    table = chem().GetPeriodicTable()
    return {table.GetElementSymbol(number): number for number in range(1, 119)}
