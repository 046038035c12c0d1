"""Files with the traits of well-known public ones, and numbers of our own, are read as saved."""

import numpy as np
import pandas as pd
import pytest

import eigenlens as el
from eigenlens.io import batches
from eigenlens.io.text import blocks, reader

RNG = np.random.default_rng(0)
X = (3 * RNG.normal(size=(120, 6))).round(2)
COUNTS = RNG.poisson(RNG.gamma(2, 60, (200, 2)).repeat(3, axis=1))
MONTHS = [f"{1990 + i // 12}{i % 12 + 1:02}" for i in range(120)]


@pytest.fixture(params=["small", "long"])
def save(request, tmp_path, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(reader, "_SMALL_BYTES", 2000)
        monkeypatch.setattr(reader, "_TAIL_LINES", 10)
        monkeypatch.setattr(batches, "BATCH_BYTES", 3000)
        monkeypatch.setattr(blocks, "_LOOK_AHEAD_BYTES", 100)

    def save(*pieces, end="\n", encoding="utf-8"):
        lines = [line for p in pieces for line in ([p] if isinstance(p, str) else p)]
        (tmp_path / "table.csv").write_bytes(end.join([*lines, ""]).encode(encoding))
        return tmp_path / "table.csv"

    return save


def rows(labels, values, separator=",", spell=str):
    pairs = zip(labels, values.tolist(), strict=True)
    return [separator.join([str(label), *map(spell, row)]) for label, row in pairs]


def check(path, expected, *noted, **options):
    data = el.read(path, **options)
    np.testing.assert_array_equal(np.asarray(data.load()), expected)
    for words in noted:
        assert any(words in note for note in data.notes), data.notes
    return data


@pytest.mark.parametrize(
    "codes", [["Transform:,5,5,2,5,1,4"], ["factors,1,1,0,1,0,1", "transform,5,5,2,5,1,4"]]
)
def test_economic_series_with_rows_of_codes(save, codes):
    days = [f"{i % 12 + 1}/1/{2001 + i // 12}" for i in range(120)]
    path = save("sasdate,RPI,INDPRO,UNRATE,S&P 500,M2,HOUST", codes, rows(days, X), ",,,,,,")
    assert check(path, X, codes[-1][:9]).columns[3] == "S&P 500"


def test_metadata_above_the_real_header(save):
    terms = [f"Y{t:02}" for t in range(6)]
    top = [["Series Description", *(f"Yield, {t}" for t in terms)], ["Unit:", *["Percent"] * 6]]
    top += [["Multiplier:", *"111111"], ["Identifier:", *(f"B/{t}" for t in terms)]]
    top = [",".join(f'"{cell}"' for cell in row) for row in [*top, ["Time Period", *terms]]]
    lines = rows(pd.bdate_range("2019-01-02", periods=120).date, X)
    assert check(save(top, lines), X, "Series Description").columns == tuple(terms)
    lines[0] = "2019-01-01" + ",ND" * 6
    with pytest.raises(el.InputError, match=r"line 6, .*na=\['ND'\]"):
        el.read(save(top, lines)).load()
    check(save(top, lines), np.vstack([[np.nan] * 6, X[1:]]), na="ND")


def test_returns_in_several_tables(save):
    def table(title, labels, values):
        return ["", f"  {title}", ",A,B,C,D,E,F", *rows(labels, values, spell="{:7.2f}".format)]

    preamble = ["This file was made from the 202312 database.", "It has value- and equal-weighted,"]
    monthly = table("Value Weighted Returns -- Monthly", MONTHS, X)
    equal = table("Equal Weighted Returns -- Monthly", MONTHS, -X)
    annual = table("Annual Factors: January-December", range(1990, 2000), X[:10])
    path = save(preamble, monthly, equal, annual, "", "Copyright 2024 A. Author", end="\r\n")
    check(path, X, "This file was made", "under the table from line 127, 'Equal Weighted")
    check(path, -X, skip_rows=range(1, 127))


def test_a_longer_table_far_down_is_not_passed_over(save):
    long = rows(range(3000), np.tile(X, (25, 1)))
    path = save(",A,B,C,D,E,F", long[:1300], "", "Daily", ",A,B,C,D,E,F", long)
    with pytest.raises(el.InputError, match=r"longer table from line 130\d.*skip_rows"):
        el.read(path).load()


def test_temperatures_aligned_by_spaces_with_a_header_on_every_page(save):
    values = (100 * X).round()
    lines = rows(range(1900, 2020), values, " ", "{:6.0f}".format)
    lines[-1], values[-1, 3:] = lines[-1][:25] + "   ****" * 3, np.nan
    header = "Year   Jan   Feb   Mar   Apr   May   Jun"
    pages = [line for at in range(0, 120, 20) for line in ["", header, *lines[at : at + 20]]]
    title = "   GLOBAL Index in 0.01 degrees Celsius   base period: 1951-1980"
    below = [header, "", "Divide by 100 to get degrees.", "Example -- Table Value :  40"]
    check(save(title, pages, below), values, "repeats the header", "'Divide'")


def test_a_survey_with_three_header_rows(save):
    answers = np.clip(np.rint(3 + X / 3), 1, 5).astype(int)
    items = [f"Q1_{j}" for j in range(6)]
    table = [["Start Date", "Response ID", *["How true,\nin all, is this?"] * 6, "Comments"]]
    table += [[f'{{"ImportId":"QID{j}","timeZone":"Z"}}' for j in range(9)]]
    table += [
        [f"2023-05-{i % 28 + 1:02} 10:00:00", f"R_{i}x", *row, 'Fine,\n"thanks"' * (i % 7 == 0)]
        for i, row in enumerate(answers)
    ]
    text = pd.DataFrame(table, columns=["StartDate", "ResponseId", *items, "Q2"]).to_csv(
        index=False
    )
    assert check(save(text), answers, "Start Date", "ImportId").columns == tuple(items)


@pytest.mark.parametrize("exons", [[1], [3], [1, 2, 2, 3, 9, 20]])
def test_gene_counts_with_annotations(save, exons):
    samples = [f"bam/{group}_{i}.bam" for group in ("ctl", "drug") for i in (1, 2, 3)]
    lists = [
        [";".join([c] * exons[i % len(exons)]) for c in ("7", f"{i}00", f"{i}90", "+")]
        for i in range(200)
    ]
    labels = ["\t".join([f"gene{i}", *cells, str(300 + 7 * i)]) for i, cells in enumerate(lists)]
    header = "\t".join(["Geneid", "Chr", "Start", "End", "Strand", "Length", *samples])
    path = save('# Program:counter v2; Command:"counter" "-a"', header, rows(labels, COUNTS, "\t"))
    check(path, COUNTS, columns=samples)
    check(path, COUNTS.T, "'Chr', 'Start', 'End', 'Strand', 'Length'", transpose=True)
    check(path, COUNTS.T[1:, 1:], transpose=True, exclude=["Length", samples[0], "gene0"])
    check(path, COUNTS.T[:2], transpose=True, columns=samples[:2])


def test_indicators_with_years_for_names(save):
    values = np.sort(RNG.integers(10**5, 10**8, (120, 12))).astype(float)
    values[::9, :8] = values[:, -1] = np.nan
    names = ["Country Name", "Country Code", "Indicator Code", *range(1960, 1972)]
    labels = [f'"Land, Rep. {i}","L{i}","SP.POP.TOTL"' for i in range(120)]
    lines = rows(labels, values, spell=lambda value: f'"{value:.0f}"'.replace("nan", ""))
    top = ['"Data Source","World Indicators",', "", '"Last Updated Date","2024-06-28",', ""]
    table = [",".join(f'"{name}"' for name in names), *lines]
    path = save(top, [line + "," for line in table], end="\r\n", encoding="utf-8-sig")
    assert check(path, values[:, :-1], "Data Source").columns[0] == "1960"


def test_a_sensor_log_with_decimal_commas_and_empty_margins(save):
    stamps = [f"{10 + i // 24}/03/2004;{i % 24:02}.00.00" for i in range(120)]
    lines = rows(stamps, X, ";", lambda value: str(value).replace(".", ","))
    table = ["Date;Time;CO(GT);PT08.S1(CO);NOx;T;RH;AH", *lines, *[";" * 7] * 30]
    check(save([line + ";;" for line in table], end="\r\n"), X)


@pytest.mark.parametrize(("count", "ending"), [([], ""), (["120 6"], " ")])
@pytest.mark.parametrize("separator", " \t")
def test_word_vectors(save, count, ending, separator):
    words = [",", ".", '"', "the", "1990", "#", "nan", ";", *(f"w{i}" for i in range(112))]
    words[30:35] = '"well', 'done"', '5"', "it's", "a\u00a0b"
    words[60], words[90], words[-2:] = '"', '"', ["note:", "total"]
    data = check(save(count, [line + ending for line in rows(words, X, separator)]), X)
    assert [word for batch in data.batches() for word in batch.labels["column_1"]] == words


def test_one_late_accent_in_a_file_with_cr_line_ends(save):
    names = [f"Land {i}" for i in range(3000)]
    names[-9] = "Île d’Exemple"
    lines = rows(names, np.tile(X, (25, 1)))
    data = check(save("land,a,b,c,d,e,f", lines, end="\r", encoding="cp1252"), np.tile(X, (25, 1)))
    assert [name for batch in data.batches() for name in batch.labels["land"]] == names


@pytest.mark.parametrize("first", ["2016-10-04 00:00,A,about 60", "2016-10-04 00:00,A,broken"])
def test_one_bad_cell_does_not_make_a_row_of_units(save, first):
    lines = [f"2016-10-04 {hour:02}:00,{place},{hour}" for hour in range(1, 24) for place in "AB"]
    with pytest.raises(el.InputError, match=f"line 2, column 'value': '{first[19:]}'"):
        el.read(save("time,place,value", first, lines)).load()


@pytest.mark.parametrize("header", [["time,place,value"], []])
def test_spaces_in_dates_do_not_separate(save, header):
    lines = [
        f"4 Oct 2016 {hour:02}:00,A{place},{hour * place}" for hour in range(24) for place in (1, 3)
    ]
    check(save(header, lines), [[hour * place] for hour in range(24) for place in (1, 3)])


@pytest.mark.parametrize("form", ["{y}Q{q}", "{y}0{q}", "Jan {y}", "{y}"])
def test_words_among_periods_label_no_observation(save, form):
    periods = [form.format(y=1900 + i, q=i % 4 + 1) for i in range(120)]
    path = save("period,a,b,c,d,e,f", "tcode,5,5,2,5,1,4", rows(periods, X), "change,1,2,1,3,1,1")
    check(path, X, "'tcode'", "'change'", columns=list("abcdef"))


def test_tables_aligned_by_spaces_have_no_corner(save):
    table = ["   A  B  C  D  E  F", *rows(MONTHS, X, "  ")]
    check(save("Value weighted", table, "", "Equal weighted", table), X, "under the table")


@pytest.mark.parametrize("label", ["", "tcode"])
@pytest.mark.parametrize("labels", [MONTHS, [f"S{i}" for i in range(120)], ["site"] * 120])
def test_codes_without_a_caption(save, label, labels):
    path = save("key,a,b,c,d,e,f", f"{label},5,5,2,5,1,4", rows(labels, X + 500.125))
    check(path, X + 500.125, "skipped line 2", exclude="key")


@pytest.mark.parametrize(("label", "first"), [("Blank", [0] * 6), ("S0", [5, 5, 2, 5, 1, 4])])
def test_whole_numbers_in_the_first_row_may_be_data(save, label, first):
    values = np.vstack([first, X])
    labels = [label, *(f"S{i + 1}" for i in range(120))]
    check(save("key,a,b,c,d,e,f", rows(labels, values, spell="{:g}".format)), values)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_header_of_several_levels(tmp_path, suffix):
    columns = pd.MultiIndex.from_product([["Close", "Open"], [*"XYZ"]], names=["Price", "Ticker"])
    table = pd.DataFrame(X, pd.date_range("2020", periods=120, name="Date"), columns)
    (table.to_csv if suffix == "csv" else table.to_excel)(path := tmp_path / f"prices.{suffix}")
    data = check(path, X, "joined")
    assert data.columns == el.read(table).columns
    assert list(data.set_aside) == ["Date"]


def test_years_in_both_margins(save):
    lines = [f"{line} {line[:4]}" for line in rows(range(1880, 2000), X, " ")]
    heading = "Year Jan Feb Mar Apr May Jun Year"
    check(save(heading, lines[:60], "", heading, lines[60:]), X, "'Year', 'Year_': date")


def test_respondent_numbers_after_other_labels(save):
    numbers = 62161 + np.cumsum(np.arange(120) % 3 + 1)
    check(save("wave,who,a,b,c,d,e,f", rows((f"w,{n}" for n in numbers), X)), X, "'who'")
    dated = rows((f"{year},{n}" for year, n in enumerate(numbers, 1900)), X)
    check(save("year,people,a,b,c,d,e,f", dated), np.column_stack([numbers, X]))


def test_fortran_exponents(save):
    check(save([" ".join(f"{x:.16E}".replace("E", "D") for x in row) for row in X]), X)


def test_one_column_with_decimal_commas(save):
    check(save("weight", [str(x).replace(".", ",") for x in X[:, 0]]), X[:, :1], "commas")


def test_a_description_from_pandas_under_the_table(save, monkeypatch):
    monkeypatch.setattr(blocks, "_LOOK_AHEAD_BYTES", 2000)  # Its eight long rows.
    table = pd.DataFrame(X, [f"s{i}" for i in range(len(X))], list("abcdef"))
    check(save(pd.concat([table, table.describe()]).to_csv().splitlines()), X)


@pytest.mark.parametrize("unit", [1, 1000])
def test_unix_times_are_no_measurement(save, unit):
    times = unit * (1_700_000_000 + 61 * np.arange(len(X)))
    check(save("time,a,b,c,d,e,f", rows(times, X)), X)
