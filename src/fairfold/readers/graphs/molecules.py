"""Molecules from SDF and from SMILES files and tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from fairfold.bundle import Json
from fairfold.data import chemistry
from fairfold.data.builder import GraphBuilder
from fairfold.data.chemistry import Molecule, chem
from fairfold.data.labels import as_number
from fairfold.errors import FairfoldError, listed
from fairfold.readers.files import column_roles
from fairfold.readers.files.archive import Member
from fairfold.readers.files.tabular import Row, Table, normalised, read_table
from fairfold.readers.graphs.collection import Collection, collect, group_numbers
from fairfold.readers.targets.columns import target_choices, target_columns
from fairfold.readers.targets.options import EVERY_COLUMN
from fairfold.readers.targets.parsing import parse_targets

_FIELD = re.compile(r"^>[^<\n]*<([^>\n]+)>.*\n(.*)", re.MULTILINE)
_ORGANIC = re.compile(r"(Cl|Br|[CNOSPFcnos\d()=#./\\]|\[[^][ ]*\])+")
_ID_HEADINGS = (r"id", r"(.* )?c?id", r"(.* )?name|title|compound|molecule")
_SAMPLE_ROWS = 50


def read_sdf(member: Member, options: Json) -> Collection:
    """Read the molecules of an SDF file. By default, bonds stay as they are drawn."""
    lines, titles, texts = zip(*_records(member), strict=True)
    fields = [dict(_FIELD.findall(text.partition("M  END")[2])) for text in texts]
    header = list(dict.fromkeys(name for record in fields for name in record))
    cells = ([record.get(name, "").strip() for name in header] for record in fields)
    table = Table(str(member), header, list(map(Row, lines, cells)))
    parse = chem().MolFromMolBlock
    molecules = (parse(text, sanitize=False, strictParsing=False) for text in texts)
    names = [title or str(number) for number, title in enumerate(titles, start=1)]
    return _collect(molecules, names, table, None, {"aromatic": False} | options)


def read_smiles(member: Member, options: Json) -> Collection:
    """Read the molecules of a SMILES file, or of a table with a column of SMILES.

    By default aromatic rings are perceived, so all spellings of a molecule give the same graph.
    """
    table = read_table(member, _is_heading, hint="smiles")
    column = (
        table.find(options["smiles"])
        if "smiles" in options
        else _default_smiles_column(table, options)
    )
    cells = table.column(column)
    # RDKit would take what follows a space as a name.
    molecules = (_as_written(c) if c and not re.search(r"\s(?!\|)", c) else None for c in cells)
    return _collect(molecules, cells, table, column, {"aromatic": True} | options)


def _collect(
    molecules: Iterator[Molecule],
    names: Sequence[str],
    table: Table,
    smiles: int | None,
    options: Json,
) -> Collection:
    """Build the collection from a molecule for each row of `table`, or None if it is unreadable.

    `names` serve as ids if no column has any. `smiles` is the column of SMILES, if there is one.
    """
    builder = GraphBuilder(chemistry.ATOM_ATTRIBUTES, chemistry.BOND_ATTRIBUTES)
    repairs, group = builder.repairs, options.get("group")
    repairs["title rows skipped"] = table.titles
    if "like" in options and smiles is not None and table.header:
        heading = table.name(smiles)
        known = smiles == column_roles.training_column(table, "smiles", options)
        if not (known or "smiles" in normalised(heading)):
            repairs[f"row taken as the header ('{heading}')"] = 1
        repairs.update(column_roles.substitution_notes(table, options, smiles=smiles))
    kept, scaffolds = [], []
    for row, molecule in enumerate(molecules):
        if molecule is not None:
            kept.append(row)
            if group == "scaffold":
                scaffolds.append(chemistry.scaffold(molecule))
            _add(builder, molecule, options)
    skipped = sorted(set(range(len(names))) - set(kept))
    if skipped:
        numbers = listed([str(table.rows[row].line) for row in skipped])
        lines = f"lines {numbers}" if len(skipped) > 1 else f"line {numbers}"
        if len(skipped) > len(kept):
            raise FairfoldError(f"{table.source}: most molecules cannot be read ({lines}).")
        repairs[f"unreadable molecules skipped ({lines})"] = len(skipped)

    read = replace(table, rows=[table.rows[row] for row in kept])
    labels, grouping = _labels_and_group(read, smiles, options)
    if group == "scaffold" and column_roles.column_for(table, "group", {}) not in (None, *labels):
        repairs["cells of 'group' not used, since scaffolds are the groups"] = len(kept)
    groups = np.unique(scaffolds, return_inverse=True)[1] if scaffolds else None
    named = _id_column(table, options, {smiles, *labels})
    ids = names if named is None else table.column(named)
    return collect(
        builder.graphs(),
        parse_targets(read, labels, options, repairs),
        table.source,
        repairs,
        choices=column_roles.chosen_columns(table, smiles=smiles)
        | target_choices(table, labels)
        | column_roles.chosen_columns(table, id=named, group=grouping)
        | {"bonds": "aromatic" if options["aromatic"] else "as drawn"},
        ids=[ids[row] for row in kept],
        groups=groups if grouping is None else group_numbers(read, grouping, labels),
        unreadable={row: ids[row] for row in skipped},
    )


def _labels_and_group(
    table: Table, smiles: int | None, options: Json
) -> tuple[list[int], int | None]:
    """Return the columns of the targets, and that of the groups.

    A column headed `group` has the groups, unless it is named as the label or no other could be.
    """
    by_scaffold = options.get("group") == "scaffold"
    group = None if by_scaffold else column_roles.column_for(table, "group", options)
    taken = {smiles, *map(table.find, options.get("ignore", ()))}
    if options.get("label") == EVERY_COLUMN:
        taken.add(_id_column(table, options, taken))
    elif "ignore" in options:
        raise FairfoldError('for molecules, `ignore` only takes effect with `label: "*"`.')
    labels = target_columns(table, options, {*taken, group})
    if not labels and "group" not in options:
        labels = target_columns(table, options, taken)
    return labels, None if group in labels and "group" not in options else group


def _add(builder: GraphBuilder, molecule: Molecule, options: Json) -> None:
    """Add a molecule to `builder`, stripped of its salts if the options say so."""
    if len(chem().GetMolFrags(molecule)) > 1:
        strip = options.get("salts") == "strip"
        action = "cut to their largest fragment" if strip else "kept whole"
        builder.repairs[f"salts and mixtures {action}"] += 1
        molecule = chemistry.parent(molecule) if strip else molecule
    builder.add(*chemistry.as_graph(molecule, options["aromatic"], builder.repairs))


def _id_column(table: Table, options: Json, taken: set[int | None]) -> int | None:
    """Return the column of ids, or None.

    It is found by its heading. Without a header, it is the first column whose values all differ.
    """
    if "id" in options:
        return table.find(options["id"])
    free = [column for column in range(table.width) if column not in taken]
    if (column := column_roles.training_column(table, "id", options)) in free:
        return column
    if not table.header:
        return next((c for c in free if len(set(table.column(c)) - {""}) == len(table.rows)), None)
    named = (c for p in _ID_HEADINGS for c in free if re.fullmatch(p, normalised(table.name(c))))
    return next(named, None)


def _records(member: Member) -> Iterator[tuple[int, str, str]]:
    """Yield the first line number, the title and the text of each record of an SDF file."""
    with member.text() as file:
        texts = re.split(r"^\$\$\$\$.*\n?", file.read(), flags=re.MULTILINE)
    line = 1
    for text in texts:
        if len(re.findall(r"^M  END", text, re.MULTILINE)) > 1:
            raise FairfoldError(f"{member}, line {line}: two molecules follow without a `$$$$`.")
        if text.strip(" \t\n\x1a"):
            # Blank lines often get added or lost, but the counts line must be the fourth.
            counts = re.search(r"^[ \d]{6}.*V[23]000 *$", text, re.MULTILINE)
            start = counts.start() if counts else 0
            title = "".join(text[:start].splitlines()[-3:-2]).strip()
            yield line, title, "\n\n\n" + text[start:] if counts else text
        line += text.count("\n") + 1


def _default_smiles_column(table: Table, options: Json) -> int:
    """Return the column with the heading that SMILES had in training, or else detect one.

    Without a header, the content is a better guide than the column's position in training.
    """
    column = column_roles.training_column(table, "smiles", options) if table.header else None
    return _smiles_column(table) if column is None else column


def _smiles_column(table: Table) -> int:
    """Return the column whose heading says SMILES, or else the one with the longest molecules."""
    sample = replace(table, rows=table.rows[:_SAMPLE_ROWS])
    lengths = {
        column: fmean(map(len, cells))
        for column in range(table.width)
        if (cells := list(filter(None, sample.column(column))))
        and 2 * sum(map(_is_molecule, cells)) >= len(cells)
    }
    mentioning = [c for c in range(table.width) if "smiles" in normalised(table.name(c))]
    exact = [c for c in mentioning if normalised(table.name(c)) == "smiles"]
    named = exact or [c for c in mentioning if c in lengths]
    if len(named) > 1:
        names = ", ".join(f"'{table.name(column)}'" for column in named)
        raise FairfoldError(f"{table.source} has SMILES in {names}. Choose one as `smiles`.")
    if not named and not lengths:
        raise FairfoldError(
            f"{table.source} is in none of the known formats: a TU archive or folder, gSpan text, "
            ".nel, GraphML, SDF, a table with a column of SMILES, or a folder with tables of "
            "nodes and edges."
        )
    return named[0] if named else max(lengths, key=lengths.__getitem__)


def _is_heading(cells: Sequence[str]) -> bool:
    return not any(_is_molecule(cell) or as_number(cell) is not None for cell in cells)


def _is_molecule(cell: str) -> bool:
    """Return whether a table cell is meant as SMILES.

    Headings such as `No` and `CID` are not, though `No` parses. `CC(=O` is, though it does not.
    """
    if "c" in cell.casefold() and _ORGANIC.fullmatch(cell):
        return True
    plain = cell.isalpha() and not cell.isupper() and "Cl" not in cell and "Br" not in cell
    return bool(cell) and not plain and " " not in cell and _as_written(cell) is not None


def _as_written(smiles: str) -> Molecule:
    """Parse SMILES without sanitising, and return None if it cannot be parsed."""
    return chem().MolFromSmiles(smiles, sanitize=False)
