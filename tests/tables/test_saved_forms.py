"""Files as people save them give the result of the clean file."""

import bz2
import gzip
import lzma

import openpyxl
import pandas as pd
import pytest

from bestarm_gym.inputs.checks import InputError
from bestarm_gym.tables import read_table

LOG = {"arm": "arm", "reward": "reward"}
CLEAN = "arm,reward\nCafé,1234.5\n007,0.25\nNA,-3\n7,2\nCafé,0.5\n"
MEANS = {"Café": 617.5, "007": 0.25, "NA": -3, "7": 2}
LINES = CLEAN.splitlines()
ROWS = [("arm", "reward")] + [(a, float(r)) for a, r in (line.split(",") for line in LINES[1:])]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-3", "-$3"),
    "minus sign": CLEAN.replace("-", "−"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "blanks": "".join(f"  {line.replace(',', '    ')} \n" for line in LINES),
    "numpy's header": "# " + CLEAN.replace(",", " "),
    "R's row names": '"arm" "reward"\n'
    + "".join(f'"{i}" "{a}" {r}\n' for i, (a, r) in enumerate(ROWS[1:], 1)),
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "utf-32": CLEAN.encode("utf-32"),
    "big-endian with a mark": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "quoted, with spaces": "".join('"{}", "{}"\n'.format(*line.split(",")) for line in LINES),
    "quoted breaks": "".join(f'{line},"a,\n""b"", c"\n' for line in LINES),
    "title": "Results; spring, 2024, final\n\nRows,5\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,\n  \n,,,\n"),
    "index": "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(LINES)),
    "names": CLEAN.replace("arm,reward", " ARM , Reward "),
    "trailing separators": LINES[0] + "\n" + "".join(f"{line},\n" for line in LINES[1:]),
    "two files joined": CLEAN.replace("NA,", "\ufeffarm,reward\nNA,"),
    "total": CLEAN + "Total,1234.25\n",
    "a very long cell": CLEAN.replace("reward", "reward,x").replace(",2\n", f",2,{'y' * 3**14}\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "json lines": "".join(f'{{"arm": "{a}", "reward": {r}}}\n\n' for a, r in ROWS[1:]),
    "json list": "[" + ",\n".join(f'{{"reward": "{r}", "arm": "{a}"}}' for a, r in ROWS[1:]) + "]",
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_result(read, means, form):
    assert means(read(FORMS[form], **LOG)) == MEANS


@pytest.mark.parametrize("header", [None, False])
def test_no_header(read, means, header):
    assert means(read("\n".join(LINES[1:]), arm="1", reward="2", header=header)) == MEANS


def test_the_contents_say_whether_a_file_is_packed(read, means):
    assert means(read(CLEAN, ".csv.gz", **LOG)) == MEANS


def test_positions_never_take_a_row_of_data_for_the_header(read, means):
    assert means(read("2,NA\n1,2\n2,1\n1,4\n", arm="1", reward="2")) == {"1": 3, "2": 1}
    assert read("a,NA\na,2\nb,1\n", arm=1, reward=2).rows_skipped == {"with no reward": 1}
    assert means(read(CLEAN, arm=1, reward=2)) == MEANS


def test_header_true_is_not_header_1(tmp_path):
    path = tmp_path / "title.csv"
    path.write_text("Title\n" + CLEAN)
    assert read_table(path, **LOG, header=True).rows_used == 5
    with pytest.raises(InputError, match="too many fields"):
        read_table(path, **LOG, header=1)


def test_missing_rewards_are_counted_aloud(read, means):
    table = read(CLEAN + "7,\n7,None\n7,NA\n7, n/a\n7,nan\n,5\n\n", **LOG)
    assert means(table) == MEANS
    assert table.rows_skipped == {"with no reward": 5, "with no arm": 1, "with nothing in them": 1}
    assert table.notes == (
        "Skipped 1 row with no arm (row 12).",
        "Skipped 5 rows with no reward (first: row 7).",
    )


def test_arms_with_no_data_can_be_left_out(read, means):
    table = read(CLEAN + "x,\nx,\n", **LOG, drop_empty="true")
    assert (means(table), table.notes) == (MEANS, ("Left out 1 arm with no data (first: 'x').",))


def test_percentages_are_fractions(read, means):
    table = read("arm;reward\na;7,1%\nb;50 %\nc;0\n", **LOG)
    assert means(table) == {"a": 0.071, "b": 0.5, "c": 0}
    assert table.notes[:-1] == ("Percentages were read as fractions: 50% is 0.5.",)
    assert table.notes[-1].startswith("Every arm has one observation")


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ('arm,reward\na,"1,234"\nb,5\n', 1234, 1.234),
        ("arm;reward\na;1,234\nb;5\n", 1234, 1.234),
        ("arm;reward\na;1.234\nb;5\n", 1.234, 1234),
        ("arm\treward\na\t1.234\nb\t987\n", 1.234, 1234),
    ],
)
def test_a_mark_that_could_be_either_is_asked_about(read, means, text, point, comma):
    with pytest.raises(InputError, match=r"Row 2, column 'reward'.*decimal=point"):
        read(text, **LOG)
    assert means(read(text, **LOG, decimal="point"))["a"] == point
    assert means(read(text, **LOG, decimal=","))["a"] == comma


def test_one_clear_cell_settles_the_mark_however_late(read, means):
    text = "arm;reward\n" + "a;1,234\n" * 140_000
    assert means(read(text + "b;0,5\n", **LOG))["a"] == 1.234
    assert means(read(text + "b;1,234,567\n", **LOG))["a"] == 1234


@pytest.mark.parametrize(("first", "last"), [("987", "1.234"), ("1.234", "987")])
def test_a_plain_number_puts_a_point_in_doubt_however_far_away(read, first, last):
    with pytest.raises(InputError, match="decimals or thousands"):
        read("arm\treward\n" + f"a\t{first}\n" * 2**17 + f"b\t{last}\n", **LOG)


@pytest.mark.parametrize("text", ['v,s,n\na,500,"2,000"\nb,0,9\n', "v;s;n\na;500;2.000\nb;0;9\n"])
def test_counts_have_no_decimals(read, means, text):
    assert means(read(text, arm="v", successes="s", trials="n")) == {"a": 0.25, "b": 0}


def test_quotes_in_unquoted_tsv_are_text(read):
    text = 'arm\treward\n"Hi," he said\t1\n"5 inch\t2\nplain"\t3\n'
    assert read(text, **LOG).labels == ('"Hi," he said', '"5 inch', 'plain"')


def test_lookalike_labels_stay_apart_with_a_note(read):
    table = read("arm,reward\nOld page,1\nold\xa0page,2\n", **LOG)
    assert table.notes[1:] == ("'Old page' and 'old\\xa0page' were kept as two arms.",)
    assert table.notes[0].startswith("Every arm has one observation")


def test_another_encoding(read):
    data = "arm,reward\n東京,1\n大阪,2\n".encode("cp932")
    assert read(data, **LOG, encoding="cp932").labels == ("東京", "大阪")
    assert read(CLEAN.encode("latin-1"), **LOG, encoding="Latin_1").labels[0] == "Café"
    for wrong in ("utf-8", "ascii"):
        with pytest.raises(InputError, match=f"not a table in {wrong}"):
            read(data, **LOG, encoding=wrong)
    assert "encoding=" in read(CLEAN.encode("cp1252"), **LOG).notes[0]


def test_json_keeps_numerals_as_written_and_opens_nested_keys(read, means):
    text = '{"v": 1.10, "m": {"ok": true}}\n{"v": 1.1, "m": {"ok": false}}\n{"v": 1.1}\n'
    assert means(read(text, ".jsonl", arm="v", reward="m.ok")) == {"1.10": 1, "1.1": 0}


def test_parquet_with_an_index(read, means):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"arm": "category", "reward": "float32"})
    assert means(read(frame.set_index("arm").to_parquet, ".parquet", **LOG)) == MEANS
    wide = pd.DataFrame({"q1": [1, 4], "q2": [3, 6]}, index=["A", "B"])
    assert means(read(wide.to_parquet, ".parquet", layout="rows")) == {"A": 2, "B": 5}


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_the_sheet_with_the_columns_is_found(read, means):
    book = workbook(
        notes=[("Made in", 2024)], data=[(None, "Title"), (), *((None, *r) for r in ROWS)]
    )
    assert means(read(book.save, ".xlsx", **LOG)) == MEANS


def test_two_sheets_that_fit_are_asked_about(read, means):
    book = workbook(May=ROWS[:3], June=ROWS)
    with pytest.raises(InputError, match=r"'May', 'June'.*sheet="):
        read(book.save, ".xlsx", **LOG)
    for sheet in ("june", 3):
        assert means(read(book.save, ".xlsx", **LOG, sheet=sheet)) == MEANS


def test_a_sheets_numbers_are_never_parsed_as_text(read, means):
    book = workbook(data=[ROWS[0], (18, 1.234), ("b", "2,5"), (None, 3.5), ("c", 1)])
    book["data"].merge_cells("A3:A4")
    assert means(read(book.save, ".xlsx", **LOG)) == {"18": 1.234, "b": 3, "c": 1}
