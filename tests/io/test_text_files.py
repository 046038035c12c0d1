"""Delimited text, however it was saved, gives the clean file's values or names what is wrong."""

import bz2
import gzip
import lzma
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from eigenlens.errors import InputError
from eigenlens.files.dataset import open_dataset
from eigenlens.io import batches, numbers
from eigenlens.io.text import blocks, quick, reader

NAMES = ("Murder", "Assault", "UrbanPop", "Rape")
SOURCE = Path(__file__).parents[2] / "examples" / "usarrests.csv"
CLEAN = SOURCE.read_text().replace('"', "")
HEADER, *ROWS = CLEAN.splitlines()
VALUES = np.array([row.split(",")[1:] for row in ROWS], float)
STATES = [row.split(",")[0] for row in ROWS]
BODY = "\n".join(ROWS) + "\n"


@pytest.fixture(params=["small", "long"])
def save(request, tmp_path, monkeypatch):
    """Save a file, to be read once as a small one and once as a long one, in many blocks."""
    if request.param == "long":
        monkeypatch.setattr(reader, "_SMALL_BYTES", 8)
        monkeypatch.setattr(batches, "BATCH_BYTES", 200)
        monkeypatch.setattr(blocks, "_LOOK_AHEAD_BYTES", 100)

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def replace_line(number, text):
    lines = CLEAN.splitlines()
    lines[number - 1] = text
    return "\n".join(lines) + "\n"


RESAVED = {
    "as shipped": SOURCE.read_text(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": SOURCE.read_text().replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": SOURCE.read_text().replace(",", ", "),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "double spacing": CLEAN.replace("\n", "\r\r\n"),
    "a header on every page": CLEAN.replace("\nIowa", f"\n\n{HEADER}\nIowa"),
    "comments": "# by state\n" + CLEAN.replace("\nIowa", "\n# checked so far\nIowa"),
    "details with numbers": "Year,1973,1973,1973,1973\nRows,50,50,50,50\n" + CLEAN,
    "codes under the header": f"{HEADER}\nWeight:,1,1,2,1\n{BODY}",
    "details below": CLEAN + "Rows:,50,,,\n\nExported,2024\nCopyright 2024 the authors\n",
    "a smaller table below": f"{CLEAN}\nBy region\n{HEADER}\nNorth,1,2,3,4\nSouth,5,6,7,8\n",
    "a smaller table above": f"{HEADER}\nNorth,1,2,3,4\nSouth,5,6,7,8\n\nBy state\n{CLEAN}",
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Arrests, by state; 1973\n\n" + CLEAN,
    "padded details": "Report,,,,\nYear:,1973,,,\n,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": ",Crime,,Place,Crime\n" + CLEAN,
    "units": f"{HEADER}\n,per 100k,per 100k,%,per 100k\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-,-,-\n{BODY}",
    "empty rows": CLEAN.replace("\nIowa", "\n\n,,,,\n   \nIowa") + ",,,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty first column": re.sub(r"(?m)^(?=.)", ",", CLEAN),
    "totals and a source": CLEAN + "Total,389.4,8538,3277,1061.6\n\nSource: World Almanac\n",
    "row names without a header": CLEAN.removeprefix("label,"),
}


@pytest.mark.parametrize("content", RESAVED.values(), ids=RESAVED)
def test_a_resaved_file_gives_the_clean_values_and_labels(save, content):
    dataset = open_dataset(save(content))
    batches = list(dataset.batches())
    assert dataset.columns == NAMES
    assert len(dataset.set_aside) == 1
    np.testing.assert_array_equal(np.asarray(dataset.load()), VALUES)
    np.testing.assert_array_equal(np.vstack([batch.values for batch in batches]), VALUES)
    assert [s for batch in batches for s in batch.labels[dataset.id_column]] == STATES


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "Größe in µm"),
        ("cp1252", "Température"),
        ("gbk", "体重（千克）"),
        ("utf-8", "Δ − é"),
        ("utf-16", "体重"),
    ],
)
def test_names_survive_their_encoding(save, encoding, name):
    assert open_dataset(save(CLEAN.replace("Murder", name).encode(encoding))).columns[0] == name


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("1,234,567.5", ".", 1234567.5),
        ("12,34,567", ".", 1234567),
        ("1'234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5", ",", 1234.5),
        ("1,5E-3", ",", 0.0015),
        ("12.3%", ".", 0.123),
        ("−4.5", ".", -4.5),
        ("(4.5)", ".", -4.5),
        ("4.5-", ".", -4.5),
        ("-$1,200", ".", -1200),
        ("１２．５", ".", 12.5),
        ("1,23", ".", None),
        ("0,123", ".", None),
        ("1.5", ",", None),
        ("2021_03", ".", None),
        ("(-4)", ".", None),
        ("%", ".", None),
    ],
)
def test_spellings_of_a_number(cell, mark, value):
    assert numbers.parse(cell, mark) == value


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "#N/A", "null", "-", "***"])
def test_gaps_are_missing_values_but_labels_keep_their_text(save, gap):
    dataset = open_dataset(save(replace_line(3, f"NA,10,{gap},48,{gap}")))
    expected = VALUES.copy()
    expected[1, [1, 3]] = np.nan
    np.testing.assert_array_equal(np.asarray(dataset.load()), expected)
    assert next(dataset.batches()).labels["label"][1] == "NA"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (replace_line(2, "A,<0.5,1,2,3"), r"line 2, column 'Murder': '<0.5' is not a number"),
        (replace_line(2, "A,ND,ND,ND,ND"), r"line 2, column 'Murder': 'ND'"),
        (replace_line(40, "A,1,2,3,1O.5"), r"line 40, column 'Rape': '1O.5'"),
        (replace_line(40, "A,1,2,3,5%"), r"line 40, column 'Rape': '5%' has a % sign"),
        (replace_line(40, 'A,1,2,3,"1,5"'), r"line 40, column 'Rape': '1,5' .* decimal mark"),
        (replace_line(40, "A,1,2,3"), r"line 40: the row has 4 cells, but the table has 5"),
        (replace_line(40, "A,1,2,3,4,5"), r"line 40: the row has 6 cells"),
        (replace_line(40, '"A, B,1,2,3,4'), r"line 40: .* quote that is never closed"),
        (replace_line(40, "A,ND,2,ND,4"), r"'ND' .* 1 more like it, .*na=\['ND'\]\)$"),
        (replace_line(40, "A,a,b,c,d"), r"line 40, column 'Murder': 'a' .*skip_rows=\[40\]"),
        (replace_line(40, "Southern states"), r"line 40: the row has 1 cell, .*skip_rows=\[40\]"),
        (CLEAN + "Wyo", r"line 52: the row has 1 cell,"),
        (CLEAN.replace("Rape", "Murder"), r"duplicate name 'Murder', in columns 2 and 5"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", r"line 1: the header has 2 cells, but the rows have 4"),
        ("a\tb\n1,234\t5\n2,500\t7\n", r"line 2, column 'a': '1,234' is ambiguous.*decimal=','"),
        ("a,b\nx,y\nz,w\n", r"no columns of measurements"),
        (HEADER, r"no rows of data"),
        ("", r"no rows of data"),
        (gzip.compress(CLEAN.encode())[:-20], r"damaged"),
        (np.random.default_rng(0).bytes(3000), r"is a binary file"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        open_dataset(save(content)).load()


def test_the_decimal_mark_can_be_given(save):
    path = save("a\tb\n1,234\t5\n2,500\t7\n")
    assert np.asarray(open_dataset(path, decimal=",").load())[:, 0].tolist() == [1.234, 2.5]
    assert np.asarray(open_dataset(path, decimal=".").load())[:, 0].tolist() == [1234, 2500]


def test_a_point_groups_thousands_where_commas_are_decimal(save):
    values = open_dataset(save("a;b;day\n" + "1.234;0,5;1.2.2024\n" * 40)).load()
    assert np.asarray(values).tolist() == [[1234, 0.5]] * 40


@pytest.mark.parametrize(
    ("content", "columns", "n_rows"),
    [
        (BODY, ("column_2", "column_3", "column_4", "column_5"), 50),
        ("1,2,3\n4,6,5\n9,7,8\n", ("column_1", "column_2", "column_3"), 3),
        ("5.1,3.5,1.4\n4.9,3,1.4\n4.7,3.2,1.3\n", ("column_1", "column_2", "column_3"), 3),
        ("0,1,2\n.5,.1,.7\n.3,.9,.2\n", ("0", "1", "2"), 2),
        (",0,1\n0,.5,.1\n1,.3,.9\n", ("0", "1"), 2),
        ("sample,400,402,404\na,.5,.1,.7\nb,.3,.9,.2\n", ("400", "402", "404"), 2),
        ("country,1990,2000,2010\n" + "a,5,1,7\nb,3,9,2\n" * 3, ("1990", "2000", "2010"), 6),
        ("# x y z\n1.5 2 7\n3 1 4\n", ("x", "y", "z"), 2),
        ("K,Na,NA\n1,2,7\n3,1,4\n", ("K", "Na", "NA"), 2),
        ("x\n1.5\n2\n", ("x",), 2),
    ],
)
def test_a_header_is_told_from_data(save, content, columns, n_rows):
    dataset = open_dataset(save(content))
    assert (dataset.columns, len(dataset.load())) == (columns, n_rows)


def test_the_header_can_be_overruled(save):
    assert open_dataset(save("7,2,3\n4,6,5\n9,7,8\n"), header=True).columns == ("7", "2", "3")
    assert len(open_dataset(save("0,1,2\n.5,.1,.7\n.3,.9,.2\n"), header=False).load()) == 3


def test_what_was_skipped_is_noted(save):
    dataset = open_dataset(save("Arrests\n\n" + CLEAN + "Total,389.4,8538,3277,1061.6\n"))
    dataset.load()
    above, below = dataset.remarks
    assert "'Arrests'" in above
    assert "'Total'" in below


def test_long_integers_stay_exact_beside_floats(save):
    times = [1_700_000_000_000_000_001 + step**2 for step in range(40)]
    frame = open_dataset(save("t,x\n" + "".join(f"{time},0.5\n" for time in times))).load()
    assert frame["t"].to_list() == times


def test_line_breaks_and_separators_inside_quotes_stay_in_their_cell(save):
    dataset = open_dataset(save(re.sub(r"(?m)^([A-Z][^,]*)", r'"\1,\nUSA"', CLEAN)))
    labels = [name for batch in dataset.batches() for name in batch.labels["label"]]
    assert labels == [f"{state},\nUSA" for state in STATES]


@pytest.fixture
def long_file(tmp_path, monkeypatch):
    """Write 60,000 rows of whole numbers, and then `ending`, far past the rows that are sampled."""
    monkeypatch.setattr(batches, "BATCH_BYTES", 2**16)
    monkeypatch.setattr(batches, "PART_BYTES", 2**17)

    def write(ending, header="a,b,c\n", row="{},{},7\n"):
        path = tmp_path / "long.csv"
        rows = "".join(row.format(i % 97, i * 7 % 1000) for i in range(60_000))
        path.write_text(header + rows + ending)
        return path

    return write


def test_floats_may_follow_integers(long_file):
    assert open_dataset(long_file("1.5,2,3\n")).load().row(-1) == (1.5, 2, 3)
    path = long_file("1,5;2;3\n", "a;b;c\n", "{};{};7\n")
    assert open_dataset(path).load().row(-1) == (1.5, 2, 3)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("1,<0.5,3\n", r"line 60002, column 'b': '<0.5'"),
        ("\n\n1,2\n4,5,6\n", r"line 60004: the row has 2 cells"),
        ("1,2,3,4\n", r"line 60002: the row has 4 cells"),
        ('1,2,3\n4,"', r"line 60003: the row has 2 cells"),
    ],
)
def test_a_late_fault_is_named_by_whole_and_by_parts(long_file, ending, message):
    dataset = open_dataset(long_file(ending))
    with pytest.raises(InputError, match=message):
        dataset.load()
    with pytest.raises(InputError, match=message):
        dataset.parts()[-1].load()


def test_a_column_that_starts_empty_is_not_dropped(long_file):
    dataset = open_dataset(long_file("1,2,3.5,\n", "a,b,late,never\n", "{},{},,\n"))
    assert (dataset.columns, dataset.set_aside) == (("a", "b", "late"), {"never": "empty"})


def test_parts_add_up_to_the_whole(long_file):
    dataset = open_dataset(long_file("Total,29970000,420000\n", "\ufeffA title\n\na,b,c\n"))
    parts = [part.load() for part in dataset.parts()]
    assert len(parts) > 1
    assert "'Total'" in dataset.remarks[-1]
    assert pl.concat(parts).equals(dataset.load())
    assert sum(map(len, parts)) == 60_000


@pytest.mark.parametrize("row", ["{},{},x\n", '{},{},"x, y"\r\n', "{};{},5;1.2.2024\n", "{},{},\n"])
def test_a_clean_long_file_goes_through_polars(long_file, monkeypatch, row):
    outcomes, parse = [], quick.parse_block
    monkeypatch.setattr(quick, "parse_block", lambda *a: outcomes.append(parse(*a)) or outcomes[-1])
    open_dataset(long_file("", "a;b;c\n" if ";" in row else "a,b,c\n", row)).load()
    assert len(outcomes) > 1
    assert all(outcome is not None for outcome in outcomes)


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_LINE_BYTES", 2**20)
    (tmp_path / "line.csv.gz").write_bytes(gzip.compress(b"1," * 2**21))
    with pytest.raises(InputError, match="line past the limit of 1 MB"):
        open_dataset(tmp_path / "line.csv.gz")


@pytest.mark.parametrize(
    ("separator", "spell"),
    [
        (",", lambda value: f'"{value:,.2f}"'),
        (";", lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,"))),
        (";", lambda value: f"{value:,.2f}".translate(str.maketrans(",.", "\u00a0,"))),
        ("\t", lambda value: f"{100 * value:,.1f}%"),
    ],
)
def test_separators_and_percentages_take_the_quick_way(tmp_path, monkeypatch, separator, spell):
    values = np.random.default_rng(0).normal(0, 2000, (300, 3)).round(2)
    rows = [[f"s{i}", *map(spell, row)] for i, row in enumerate(values)]
    rows[7][2], values[7, 1] = "NA", np.nan
    path = tmp_path / "table.csv"
    path.write_text("\n".join(map(separator.join, [["name", "a", "b", "c"], *rows])), "utf-8")
    monkeypatch.setattr(reader, "_SMALL_BYTES", 8)
    with monkeypatch.context() as patch:
        outcomes, parse = [], quick.parse_block
        patch.setattr(quick, "parse_block", lambda *a: outcomes.append(parse(*a)) or outcomes[-1])
        np.testing.assert_array_equal(open_dataset(path).load(), values)
        assert outcomes
        assert None not in outcomes
    rows[150][3] = "12,34.5,6"
    path.write_text("\n".join(map(separator.join, [["name", "a", "b", "c"], *rows])), "utf-8")
    with pytest.raises(InputError, match="line 152"):
        open_dataset(path).load()


@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize(("grouper", "mark"), [".,", ",."])
def test_counts_with_thousands_marks_are_asked_about(tmp_path, grouper, mark, separator):
    counts = [612, 6228, 87, 1250, 930, 14005]
    rows = [f"{count:,}{separator}7".replace(",", grouper) for count in counts]
    (path := tmp_path / "counts.csv").write_text("\n".join([f"cars{separator}lane", *rows]))
    with pytest.raises(InputError, match=r"is ambiguous; pass .*decimal="):
        open_dataset(path).load()
    assert open_dataset(path, decimal=mark).load()[:, 0].tolist() == counts


def test_a_typed_dilution_series_is_not_taken_for_thousands(tmp_path):
    text = "dose,response\n500,9\n250,7\n125,4\n62.500,3\n31.250,1\n"
    (path := tmp_path / "doses.csv").write_text(text)
    assert open_dataset(path).load()[:, 0].tolist() == [500, 250, 125, 62.5, 31.25]
    path.write_text(text.replace(",", ";").replace(".", ","))
    with pytest.raises(InputError, match="'62,500' is ambiguous"):
        open_dataset(path).load()


@pytest.mark.parametrize("empty", ["\n", ",,\n"])
def test_a_total_is_found_above_any_number_of_empty_rows(long_file, empty):
    dataset = open_dataset(long_file("Total,29970000,420000\n" + empty * 200_000))
    assert len(dataset.load()) == 60_000
    assert "'Total'" in dataset.remarks[-1]


def test_a_header_of_numbers_is_no_row_where_it_is_repeated(long_file):
    header = "sample,400,402\n"
    path = long_file(header + "s,1,7\n" * 500, header, "s{},{}.5,7\n")
    assert len(open_dataset(path).load()) == 60_500


def test_a_column_that_is_mostly_not_detected_is_still_a_measurement(save):
    path = save(re.sub(r"(?m)^([A-R].*,)[\d.]+$", r"\1ND", CLEAN))
    with pytest.raises(InputError, match=r"column 'Rape': 'ND' .*na=\['ND'\]"):
        open_dataset(path).load()
