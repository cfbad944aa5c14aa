"""Rows, categories and columns of totals, which spreadsheets and statistical offices put among the data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from luti_sim.arrays import Flags, Floats, Ints
from luti_sim.errors import InputError, examples
from luti_sim.files.cells import as_numbers, as_text, find_ids, loose
from luti_sim.files.tables import Table

TOTAL = (
    r"(?:^|[ (_-])(?:sub|eind|grand)?(?:total(?:s|e|es|en)?|totaal|totaux)(?:$|[ :).*_-])"
    r"|^(?:sum|summe|ensemble|(?:ins)?gesamt)$"
)
TOLERANCE = 0.001  # published figures are rounded one by one
FEW = 100  # a smaller count may well equal a sum by chance
BEYOND_CHANCE = 4  # with fewer rows than this, one may well equal the sum of the others


def says_total(cells: pd.Series) -> Flags:
    """The cells that are a label such as Total, Grand total or Totaal Brussel."""
    distinct = cells.drop_duplicates()
    labels = distinct[as_text(distinct).str.lower().str.contains(TOTAL)]
    return cells.isin(labels).to_numpy(dtype=bool) if len(labels) else np.zeros(len(cells), dtype=bool)


def without_total_rows(
    table: Table,
    ids: Sequence[str | None],
    amounts: Sequence[str | None],
    notes: list[str] | None,
    known: pd.Index | None = None,
) -> Table:
    """The table without its rows of totals, which are noted; with no `notes` to say so in, they are an error.

    Such a row says so in one of its `ids`, or is the first or the last and holds the sums of the `amounts`.
    A row whose ids are all `known` is data, whatever it holds.
    """
    columns = list(filter(None, ids))
    totals = np.zeros(len(table), dtype=bool)
    for column in columns:
        labelled = says_total(table.rows[column])
        totals |= labelled & ~labelled.all()
    edges = np.isin(np.arange(len(table)), [0, len(table) - 1]) & ~totals
    if known is not None and columns:
        for marked in (totals, edges):
            rows = table.only(marked)
            marked[marked.copy()] = np.any([find_ids(rows.text(column), known) < 0 for column in columns], axis=0)
    if edges.any() and not totals.any() and any(amounts):
        totals = _edge_sums(table, np.flatnonzero(edges), list(filter(None, amounts)), is_stranger=known is not None)
    if totals.any():
        found = f"{table.name}: {_rows(table.only(totals), columns)}"
        if notes is None:
            raise InputError(f"{found}. Remove them.")
        notes.append(f"{found}. They are left out.")
    return table.only(~totals)


def total_category(table: Table, column: str, amounts: Floats, zone: Ints, meant: list[str], notes: list[str]) -> Flags:
    """The rows of a category that is the sum of the others. Categories that the settings name are `meant` to count."""
    code, names = pd.factorize(table.text(column))
    if len(names) < 2:
        return np.zeros(len(table), dtype=bool)
    names = pd.Series(names)
    _refuse_subtotals(names, np.bincount(code, amounts).astype(float), table.at(column))
    free = ~loose(names).isin(loose(pd.Series(meant, dtype=str))).to_numpy()
    labelled = says_total(names) & free
    # A total holds half of everything, so no category but the largest can be one.
    suspect = labelled if labelled.any() else (np.arange(len(names)) == np.bincount(code, amounts).argmax()) & free
    rows = suspect[code]
    total, rest = (np.bincount(zone[part], amounts[part], zone.max() + 1).astype(float) for part in (rows, ~rows))
    found = f"{table.at(column)}: {examples(names[suspect])}"
    remedy = f"List the categories to count, as in 'where: {{{column}: [{examples(names[~suspect], 3)}]}}'."
    if labelled.any():
        if not _agree(total, rest):
            raise InputError(
                f"{found} looks like a total, but holds {total.sum():,.0f} where the other categories hold "
                f"{rest.sum():,.0f}. {remedy}"
            )
        notes.append(f"{found} is the total of the other categories. It is left out.")
        return rows
    if len(names) > 2 and np.count_nonzero(total) >= BEYOND_CHANCE and _agree(total, rest):
        raise InputError(f"{found} equals the sum of the other categories in every zone, as a total does. {remedy}")
    return np.zeros(len(table), dtype=bool)


def _refuse_subtotals(codes: pd.Series, amounts: Floats, where: str) -> None:
    """A code such as 10 that holds what the codes below it, 10.1 and 10.2, hold together."""
    held = pd.Series(amounts, codes.to_numpy(dtype=object))
    parent = {
        code: next((code[:end] for end in range(len(code) - 1, 0, -1) if code[:end] in held.index), None)
        for code in held.index
    }
    below = held.groupby(parent).agg(["sum", "size"])
    own = held[below.index]
    if (twice := (below["size"] > 1) & ((own - below["sum"]).abs() < TOLERANCE * own) & (own > FEW)).any():
        raise InputError(
            f"{where}: the codes {examples(below.index[twice])} hold the sums of the longer codes that start with "
            "them, so those would count twice. Keep one depth of codes, by removing rows or with 'where'."
        )


def check_total_column(table: Table, columns: dict[str, str], values: Floats, notes: list[str]) -> None:
    """Refuse a segment that is called a total and is the others' sum; note one that only is. A row for each."""
    largest = values.sum(axis=1).argmax()
    name, column = list(columns.items())[largest]
    if _is_sum(values[largest], np.delete(values, largest, axis=0)):
        found = f"{table.at(column)}: equals the sum of the other segments"
        if says_total(pd.Series([name, column])).any():
            raise InputError(f"{found}, so all would count twice. Remove '{name}' from 'segments'.")
        notes.append(f"{found}. If it is their total, remove '{name}' from 'segments'.")


def _edge_sums(table: Table, edges: Ints, amounts: list[str], *, is_stranger: bool) -> Flags:
    """The edge row that holds the others' sums, if something more than that shows it to be no data."""
    try:
        values = np.nan_to_num([as_numbers(table.rows[column], table.decimal) for column in amounts]).T
    except InputError:  # whoever reads the numbers names the fault, with its column
        return np.zeros(len(table), dtype=bool)
    for edge in edges:
        row = np.arange(len(table)) == edge
        if not _is_sum(values[edge], values[~row]):
            continue
        cells = table.rows.iloc[edge].astype(object)
        many = values[~row].any(axis=1).sum() >= BEYOND_CHANCE
        if says_total(cells).any() or (as_text(cells) == "").any() or (many and is_stranger):
            return row
        if many:
            raise InputError(
                f"{table.name}: row {table.rows.index[edge]} holds the sum of all the others in {examples(amounts)}, "
                "as a row of totals does. Remove it; if it is data, move it between two other rows."
            )
    return np.zeros(len(table), dtype=bool)


def _agree(total: Floats, parts: Floats) -> bool:
    return bool(np.abs(total - parts).sum() < TOLERANCE * np.abs(total).sum())


def _is_sum(total: Floats, parts: Floats) -> bool:
    """Whether `total` is the sum of the rows of `parts`, of which at least two hold something."""
    return parts.any(axis=1).sum() >= 2 and _agree(total, parts.sum(axis=0))


def _rows(totals: Table, columns: list[str]) -> str:
    labels = [label for column in columns for label in totals.text(column) if label]
    named = f"{examples(labels)}; " if labels else ""
    return f"{len(totals):,} rows hold totals ({named}rows {examples(totals.rows.index)})"
