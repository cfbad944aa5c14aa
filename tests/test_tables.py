import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from luti_sim import InputError
from luti_sim.files.cells import as_numbers, find_ids
from luti_sim.files.sources import Source
from luti_sim.files.tables import read_table

SAVED_AS = {
    "clean": "ward,jobs\n011,1.5\n012,2000\n",
    "semicolons and decimal commas": "ward;jobs\n011;1,5\n012;2000\n",
    "tabs and quotes": '"ward"\t"jobs"\n"011"\t1.5\n"012"\t2000\n',
    "pipes": "ward|jobs\n011|1.5\n012|2000\n",
    "excel": "\ufeffward,jobs\r\n011,1.5\r\n012,2000\r\n,\r\n",
    "title and empty rows": "Jobs by ward, 2011\n\nward,jobs,note\n011,1.5,\n\n012,2000,x\n",
    "letter case and spaces": " WARD , Jobs \n 011 , 1.5 \n012,2000\n",
    "grouped thousands": 'ward,jobs\n011,1.5\n012,"2,000.0"\n',
    "spaced thousands": "ward;jobs\n011;1,5\n012;2\u00a0000\n",
}


def read(path, **options):
    table = read_table(Source(file=path, **options), ["ward", "jobs"])
    return table.ids("ward").tolist(), table.numbers("jobs").tolist()


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    (path := tmp_path / "jobs [1].txt").write_bytes(SAVED_AS[form].encode())
    assert read(path) == (["011", "012"], [1.5, 2000])


def test_spreadsheets_with_a_title_a_chosen_sheet_and_mixed_cells(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "jobs.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame([["notes"]]).to_excel(book, sheet_name="About")
        rows = [["Title", None], [None, None], ["Ward", "Jobs"], ["011", 1.125], [12.0, "2,5"]]
        pd.DataFrame(rows).to_excel(book, sheet_name="Data", header=False, index=False)
    assert read(path, sheet="Data") == (["011", "12"], [1.125, 2.5])


def test_an_encoding_is_asked_for_and_then_used(tmp_path):
    (path := tmp_path / "jobs.csv").write_bytes("ward,jobs\nCongrès,1\n".encode("cp1252"))
    with pytest.raises(InputError, match="encoding: cp1252"):
        read(path)
    assert read(path, encoding="cp1252")[0] == ["Congrès"]


@pytest.mark.parametrize(("cell", "mark", "value"), [("1,234", ",", 1.234), ("1,234", ".", 1234), ("1.234", ",", 1234)])
def test_an_ambiguous_number_is_refused_until_the_mark_is_stated(tmp_path, cell, mark, value):
    (path := tmp_path / "jobs.csv").write_text(f"ward;jobs\n011;{cell}\n012;50\n")
    with pytest.raises(InputError, match=r"jobs.csv, column 'jobs'.*decimal mark"):
        read(path)
    assert read(path, decimal=mark)[1] == [value, 50]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ward,jobz\n011,1\n", "no column 'jobs'. Did you mean 'jobz'"),
        ("ward,jobs\n011,1\n012,<5\n", r"column 'jobs': 1 cells are not numbers \(<5; rows 3\)"),
        ("ward,jobs\n011,1\n012,\n", "1 cells are empty"),
        ("ward,jobs,jobs\n011,1,2\n", "2 columns are named 'jobs'"),
        ("ward,jobs\n", "no rows"),
        ("ward,jobs\n011,1,5\n012,2,5\n013,3\n", "rows 2, 3 have more cells than the header"),
        ('ward,jobs\n011,1.5\n012,2.5\n013,"2,5"\n', "not numbers"),
    ],
)
def test_faults_name_the_file_and_the_cause(tmp_path, text, message):
    (path := tmp_path / "jobs.csv").write_text(text)
    with pytest.raises(InputError, match=f"jobs.csv.*{message}"):
        read(path)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8), st.sampled_from([",", "."]), st.booleans())
def test_numbers_survive_either_decimal_mark(values, mark, grouped):
    swap = str.maketrans(",.", ".,") if mark == "," else {}
    cells = pd.Series([format(value, ",.2f" if grouped else ".2f").translate(swap) for value in values])
    np.testing.assert_allclose(as_numbers(cells, None), values, atol=0.00501)


def test_ids_match_loosely_only_where_that_is_unambiguous():
    known = pd.Index(["011", "21001A", "07", "007"])
    assert find_ids(pd.Series(["11", "21001a", "007", "7", "x"]), known).tolist() == [0, 1, 3, -1, -1]
