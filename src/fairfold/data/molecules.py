"""Molecules from SDF and from SMILES files and tables, through RDKit.

A node is an atom under its element, and an edge a bond under its type. Hydrogens are left out.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

from fairfold.data.archive import Member
from fairfold.data.classes import label_column
from fairfold.data.collection import Assembly, Collection
from fairfold.data.labels import as_number
from fairfold.data.tables import Row, Table, folded, read_table
from fairfold.errors import FairfoldError, listed

Column = str | int | None

_FIELD = re.compile(r"^>[^<\n]*<([^>\n]+)>.*\n(.*)", re.MULTILINE)
_ORGANIC = re.compile(r"(Cl|Br|[CNOSPFcnos\d()=#./\\]|\[[^][ ]*\])+")
_SAMPLE = 50


def read_sdf(member: Member, label: Column | bool, threshold: float | None) -> Collection:
    """Bonds stay as written, so a record need not make chemical sense to be a graph."""
    records = list(_records(member))
    fields = [dict(_FIELD.findall(text.partition("M  END")[2])) for _, text in records]
    header = list(dict.fromkeys(name for record in fields for name in record))
    rows = [
        Row(line, [record.get(name, "").strip() for name in header])
        for (line, _), record in zip(records, fields, strict=True)
    ]
    parse = _chem().MolFromMolBlock
    molecules = (parse(text, sanitize=False, strictParsing=False) for _, text in records)
    return _collect(Assembly(), molecules, Table(str(member), header, rows), None, label, threshold)


def read_smiles(
    member: Member, smiles: Column, label: Column | bool, threshold: float | None
) -> Collection:
    """Aromatic rings are perceived, so all spellings of a molecule give the same graph."""
    table = read_table(member, _is_heading, hint="smiles")
    column = _smiles_column(table) if smiles is None else table.find(smiles)
    assembly = Assembly()
    assembly.repairs["title rows skipped"] = table.titles

    def parse(cell: str) -> Any:
        if not cell or re.search(r"\s(?!\|)", cell):  # RDKit would take the rest as a name.
            return None
        molecule = _chem().MolFromSmiles(cell)
        if molecule is None and (molecule := _as_written(cell)):
            assembly.repairs["molecules that RDKit cannot sanitise kept as written"] += 1
        return molecule

    return _collect(assembly, map(parse, table.column(column)), table, column, label, threshold)


def _collect(
    assembly: Assembly,
    molecules: Iterator[Any],
    table: Table,
    smiles: int | None,
    label: Column | bool,
    threshold: float | None,
) -> Collection:
    """`table` has a row for each molecule, or for each None that stands for an unreadable one."""
    kept, skipped = [], []
    for row, molecule in zip(table.rows, molecules, strict=True):
        if molecule is None:
            skipped.append(str(row.line))
        else:
            _add(assembly, molecule)
            kept.append(row)
    if skipped:
        lines = f"line{'s' if skipped[1:] else ''} {listed(skipped)}"
        if len(skipped) > len(kept):
            raise FairfoldError(f"{table.source}: most molecules cannot be read ({lines}).")
        assembly.repairs[f"unreadable molecules skipped ({lines})"] = len(skipped)
    table = replace(table, rows=kept)
    column = label_column(table, label, threshold is not None, besides=smiles)
    cells = [""] * len(kept) if column is None else table.column(column)
    columns = {"smiles_column": smiles, "label_column": column}
    choices = {role: table.name(c) for role, c in columns.items() if c is not None}
    return replace(assembly.finish(cells, threshold, table.place), choices=choices)


def _add(assembly: Assembly, molecule: Any) -> None:
    elements = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    heavy = [atom for atom, element in enumerate(elements) if element != "H"]
    node = {atom: position for position, atom in enumerate(heavy)}
    bonds = (
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType().name.lower())
        for bond in molecule.GetBonds()
    )
    assembly.repairs["hydrogen atoms left out"] += len(elements) - len(heavy)
    assembly.add(
        [elements[atom] for atom in heavy],
        [(node[u], node[v], kind) for u, v, kind in bonds if u in node and v in node],
    )


def _records(member: Member) -> Iterator[tuple[int, str]]:
    """Each record of an SDF file, with the line on which it starts."""
    with member.text() as file:
        texts = re.split(r"^\$\$\$\$.*\n?", file.read(), flags=re.MULTILINE)
    line = 1
    for text in texts:
        if len(re.findall(r"^M  END", text, re.MULTILINE)) > 1:
            raise FairfoldError(f"{member}, line {line}: two molecules follow without a `$$$$`.")
        if text.strip(" \t\n\x1a"):
            # Blank lines get added and lost, but the counts must stand on the fourth.
            counts = re.search(r"^[ \d]{6}.*V[23]000 *$", text, re.MULTILINE)
            yield line, "\n\n\n" + text[counts.start() :] if counts else text
        line += text.count("\n") + 1


def _smiles_column(table: Table) -> int:
    """The one that is called so, or else the one with the longest molecules."""
    sample = replace(table, rows=table.rows[:_SAMPLE])
    lengths = {
        column: fmean(map(len, cells))
        for column in range(table.width)
        if (cells := list(filter(None, sample.column(column))))
        and 2 * sum(map(_is_molecule, cells)) >= len(cells)
    }
    named: Sequence[int] = [c for c in range(table.width) if "smiles" in folded(table.name(c))]
    named = [c for c in named if folded(table.name(c)) == "smiles"] or [
        c for c in named if c in lengths
    ]
    if len(named) > 1:
        names = ", ".join(f"'{table.name(column)}'" for column in named)
        raise FairfoldError(f"{table.source} has SMILES in {names}. Choose one as `smiles`.")
    if not named and not lengths:
        raise FairfoldError(
            f"{table.source} is in none of the known formats: a TU archive or folder, gSpan text, "
            ".nel, SDF, or a table with a column of SMILES."
        )
    return named[0] if named else max(lengths, key=lengths.__getitem__)


def _is_heading(cells: Sequence[str]) -> bool:
    return not any(_is_molecule(cell) or as_number(cell) is not None for cell in cells)


def _is_molecule(cell: str) -> bool:
    """Headings such as `No` and `CID` are no molecules, though `No` parses. `CC(=O` is one."""
    if "c" in cell.casefold() and _ORGANIC.fullmatch(cell):
        return True
    plain = cell.isalpha() and not cell.isupper() and "Cl" not in cell and "Br" not in cell
    return bool(cell) and not plain and " " not in cell and _as_written(cell) is not None


def _as_written(smiles: str) -> Any:
    return _chem().MolFromSmiles(smiles, sanitize=False)


@cache
def _chem() -> Any:
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise FairfoldError(
            "reading molecules needs RDKit. Run `pip install rdkit`, or install fairfold[chem]."
        ) from None
    rdBase.DisableLog("rdApp.*")  # Rejected molecules are counted instead.
    return Chem
