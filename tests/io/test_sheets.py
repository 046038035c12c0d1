"""A workbook gives what the same table gives as text, and names a bad cell as the sheet does."""

import datetime
import zipfile

import numpy as np
import pytest
import xlsxwriter

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.files.dataset import open_dataset
from eigenlens.io.sheets import survey

VALUES = np.random.default_rng(0).standard_normal((12, 3)) * [1, 1e-12, 1e9]
VALUES = np.array([[float(f"{value:.15g}") for value in row] for row in VALUES])
HEADER = ["sample", "lead", "zinc", "iron"]
TABLE = [HEADER, *([f"s{i}", *row] for i, row in enumerate(VALUES.tolist()))]


@pytest.fixture
def save(tmp_path):
    """Save sheets of rows. A pair is a formula with its result."""

    def save(rows=None, corner=(0, 0), name="lab.xlsx", hidden=(), **sheets):
        with xlsxwriter.Workbook(tmp_path / name, {"default_date_format": "d/m/yy"}) as book:
            for title, table in (sheets or {"Data": rows}).items():
                sheet = book.add_worksheet(title)
                if title in hidden:
                    sheet.hide()
                for i, row in enumerate(table, corner[0]):
                    for j, cell in enumerate(row, corner[1]):
                        if isinstance(cell, tuple):
                            sheet.write_formula(i, j, cell[0], None, cell[1])
                        else:
                            sheet.write(i, j, cell)
        return tmp_path / name

    return save


def with_cell(row, column, cell):
    table = [list(cells) for cells in TABLE]
    table[row][column] = cell
    return table


def with_column(column, spell):
    return [HEADER, *([*r[:column], spell(r[column]), *r[column + 1 :]] for r in TABLE[1:])]


RESAVED = {
    "plain": TABLE,
    "title and notes": [["Soil survey"], ["Plot:", "north"], [], *TABLE, [], ["Source: our lab"]],
    "empty rows and columns": [c for r in TABLE for c in ([*r[:2], None, *r[2:]], [])],
    "units and totals": [HEADER, ["", "mg", "mg", "g"], *TABLE[1:], ["Total", 1, 2, 3]],
    "numbers as text": with_column(1, lambda value: f" {value!r}"),
    "decimal commas in text": with_column(1, lambda value: repr(value).replace(".", ",")),
    "formulas": with_column(2, lambda value: ("=A1", value)),
}


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
@pytest.mark.parametrize("form", RESAVED)
def test_every_digit_is_read_however_the_sheet_is_laid_out(save, form, corner):
    dataset = open_dataset(save(RESAVED[form], corner))
    assert (dataset.columns, dataset.id_column) == (("lead", "zinc", "iron"), "sample")
    np.testing.assert_array_equal(dataset.load(), VALUES)


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("<0.5", "'<0.5'"),
        (("=1/0", "#DIV/0!"), "'#DIV/0!'"),
    ],
)
def test_a_bad_cell_is_named_as_in_the_sheet(save, cell, shown):
    path = save([["A title\non two lines"], *with_cell(3, 1, cell)], corner=(2, 1))
    with pytest.raises(InputError, match=f"sheet 'Data', cell C7, column 'lead': {shown} is not"):
        open_dataset(path).load()


def test_a_bad_cell_is_named_in_a_transposed_sheet(save):
    path = save(list(zip(*with_cell(3, 2, "<0.5"), strict=True)), corner=(1, 25))
    with pytest.raises(InputError, match=r"cell AC4, variable 'zinc': '<0\.5'"):
        open_dataset(path, transpose=True).load()


def test_a_duplicate_name_is_located(save):
    with pytest.raises(InputError, match=r"row 1: .* duplicate name 'lead', in columns B and D"):
        open_dataset(save(with_cell(0, 3, "lead")))


@pytest.mark.parametrize("gap", [None, "NA", ("=NA()", "#N/A")])
def test_gaps_are_gaps(save, gap):
    values = open_dataset(save(with_cell(2, 1, gap))).load()
    assert np.argwhere(np.isnan(values)).tolist() == [[1, 0]]


def test_dates_flags_and_codes_are_labels(save):
    extra = [["taken", "washed", "plot"]]
    extra += [[datetime.date(2024, 3, 1 + i), i % 2 == 0, f"00{i}"] for i in range(12)]
    dataset = open_dataset(save([a + b for a, b in zip(TABLE, extra, strict=True)]))
    assert dataset.columns == ("lead", "zinc", "iron")
    assert (dataset.set_aside["taken"], dataset.group_columns) == ("date", ("washed",))
    assert next(dataset.batches()).labels.row(0) == ("s0", "2024-03-01", "true", "000")


def test_several_tables_need_a_choice(save):
    path = save(**{"2": TABLE, "May": TABLE[:6], "June": TABLE[:9]})
    with pytest.raises(InputError, match=r"sheets '2', 'May', 'June'; choose one with .*sheet="):
        open_dataset(path)
    heights = [len(open_dataset(path, sheet=sheet).load()) for sheet in ("may", 2, "2", "3")]
    assert heights == [5, 5, 12, 8]
    with pytest.raises(InputError, match=r"no sheet 'July'; .* 'June', or a number from 1 to 3"):
        open_dataset(path, sheet="July")


def test_the_only_table_is_found_among_notes_and_named(save):
    notes = [["Measured in May"], ["Samples", 12], ["Year", 2024]]
    dataset = open_dataset(save(Notes=notes, Data=TABLE, Empty=[], Old=TABLE, hidden=["Old"]))
    assert dataset.remarks == ["read the sheet 'Data' (else pass el.read(path, sheet=...))"]
    np.testing.assert_array_equal(dataset.load(), VALUES)


def test_a_workbook_is_known_under_another_name(save):
    np.testing.assert_array_equal(open_dataset(save(TABLE, name="lab.csv")).load(), VALUES)


def test_unusable_workbooks_are_refused(save, tmp_path):
    with pytest.raises(InputError, match="no rows of data"):
        open_dataset(save([]))
    path = save(TABLE)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged or is not a workbook"):
        open_dataset(path)
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,5\n")
    with pytest.raises(InputError, match="has no sheets"):
        open_dataset(tmp_path / "a.csv", sheet=1)


def test_a_cell_in_the_far_corner_is_refused_before_the_sheet_is_allocated(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="row 1,048,576 and column 16,384, past the limit"):
        open_dataset(tmp_path / "far.xlsx")


def test_a_file_that_unpacks_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(survey, "MAX_UNPACKED_BYTES", 10**6)
    path = save(TABLE)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 10**6)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
        open_dataset(path)


def test_every_row_of_a_merged_cell_has_its_content(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "lab.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(TABLE, 1):
            sheet.write_row(row, 2, cells)
        sheet.write_row("G2", ["site", "depth"])
        for top, site, depth in ((2, "north", 1 / 3), (8, "south", 2.5)):
            sheet.merge_range(top, 6, top + 5, 6, site)
            sheet.merge_range(top, 7, top + 5, 7, depth)
    (batch,) = open_dataset(tmp_path / "lab.xlsx").batches()
    assert batch.labels["site"].to_list() == ["north"] * 6 + ["south"] * 6
    assert batch.values["depth"].to_list() == [1 / 3] * 6 + [2.5] * 6


@pytest.mark.parametrize("result", ["", 0])
def test_formulas_that_were_never_calculated_are_refused(save, result):
    path = save(with_column(2, lambda _: ("=B2*2", result)))
    with pytest.raises(InputError, match=r"cell C2, .* formula '=B2\*2' was never calculated"):
        open_dataset(path).load()
    assert open_dataset(path, exclude=["zinc"]).load().shape == (12, 2)


def test_a_calculated_zero_is_a_zero_and_an_uncalculated_total_is_skipped(save):
    zeros = with_column(2, lambda value: ("=MAX(0,B2)", max(0, value)))
    np.testing.assert_array_equal(open_dataset(save(zeros)).load()[:, 1], VALUES[:, 1].clip(0))
    totals = [*TABLE, ["Total", *[("=SUM(B2:B13)", 0)] * 3]]
    np.testing.assert_array_equal(open_dataset(save(totals)).load(), VALUES)


def test_a_stray_cell_far_down_is_refused_before_the_sheet_is_allocated(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [1, 2, 3])
        sheet.write("S1000000", "x")
    with pytest.raises(InputError, match="row 1,000,000 and column 19 with only 4 cells"):
        open_dataset(tmp_path / "far.xlsx")


def test_rows_are_skipped_by_their_numbers_in_the_sheet(save):
    path = save([*TABLE[:3], ["spoiled", "x", 1, 2], *TABLE[3:]], corner=(2, 0))
    np.testing.assert_array_equal(el.read(path, skip_rows=[6]).load(), VALUES)
