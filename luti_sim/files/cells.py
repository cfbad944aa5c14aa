"""Cells as people type them, turned into text ids and numbers."""

import numpy as np
import pandas as pd

from luti_sim.arrays import Floats, Ints
from luti_sim.errors import InputError, examples

NO_VALUE = ["", "na", "n/a", "#n/a", "nan", "null", "none"]
SPACES = "[ '\u00a0\u202f\u2009\u2019]"


def as_text(cells: pd.Series) -> pd.Series:
    """Trimmed text. A whole number that a spreadsheet or a float column wrote as 21001.0 is 21001."""
    text = cells.astype("string[pyarrow]").fillna("").str.strip()
    return text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)


def loose(text: pd.Series) -> pd.Series:
    """Text without what spreadsheets and typists change: letter case, and a number's leading zeros."""
    return text.str.lower().str.replace(r"^0+(\d+)$", r"\1", regex=True)


def find_ids(ids: pd.Series, known: pd.Index) -> Ints:
    """The position of each id among the known ones, or -1. A loose match counts where it is the only one."""
    positions = known.get_indexer(ids)
    if (lost := positions < 0).any():
        keys = loose(known.to_series().reset_index(drop=True)).drop_duplicates(keep=False)
        found = pd.Index(keys).get_indexer(loose(ids[lost]))
        positions[lost] = np.append(keys.index, -1)[found]
    return positions.astype(np.int64)


def as_numbers(cells: pd.Series, decimal: str | None) -> Floats:
    """Numbers, with NaN for empty cells. Decimal commas and grouped thousands are read where they are unambiguous."""
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan, copy=True)
        wrong = np.isinf(values)
    else:
        # A spreadsheet's own numbers have no decimal mark to get wrong; only its text cells are read as text.
        typed = np.array([isinstance(cell, int | float) for cell in cells] if cells.dtype == object else False)
        typed = np.broadcast_to(typed, len(cells))
        values = np.full(len(cells), np.nan)
        wrong = np.zeros(len(cells), dtype=bool)
        values[typed] = cells[typed].astype(float)
        values[~typed], wrong[~typed] = _parse(cells[~typed], decimal)
    if wrong.any():
        raise InputError(
            f"{wrong.sum():,} cells are not numbers ({examples(cells[wrong])}; rows {examples(cells.index[wrong])}). "
            "Correct them, with no units or signs other than minus."
        )
    return values


def _parse(cells: pd.Series, decimal: str | None) -> tuple[Floats, np.ndarray]:
    text = cells.astype("string[pyarrow]").fillna("").str.strip().str.replace("\u2212", "-")
    empty = text.str.lower().isin(NO_VALUE).to_numpy()
    mark = decimal or _decimal_mark(text[~empty])
    group = f"(?:{SPACES}|[{',' if mark == '.' else '.'}])"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    valid = text.str.fullmatch(rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d{{1,2}})?")
    plain = text.where(valid).str.replace(group, "", regex=True).str.replace(",", ".")
    values = plain.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)
    return values, ~valid.to_numpy(dtype=bool) & ~empty


def _decimal_mark(text: pd.Series) -> str:
    """The column's decimal mark, told from the cells that can be read only one way."""
    marked = text[text.str.contains("[.,]")]
    either = marked.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
    clear = marked[~either]
    if len(clear):
        comma = clear.str.contains(r"^[^,]*,\d*(?:[eE].*)?$|\..*\.")
        return "," if comma.mean() > 0.5 else "."
    bare = text[~text.str.contains("[.,]")]
    could_be_thousands = len(bare) > 0 and not bare.str.contains(r"\d{4}").any()
    if len(marked) and (could_be_thousands or marked.str.contains(",").any()):
        raise InputError(
            f"values such as {examples(marked, 2)} (rows {examples(marked.index, 2)}) could have decimals or grouped "
            'thousands. State the decimal mark beside \'file\', as decimal: "," or decimal: ".".'
        )
    return "."
