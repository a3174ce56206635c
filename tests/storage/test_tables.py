import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wold_index.errors import InvalidInputError
from wold_index.storage.tables import read_table

KEYS = ("file", "id")
EXPECTED = {"file": ["a.png", "bé.png"], "price": [1234.5, 2.0], "code": ["007", "12"]}
PLAIN = "file,price,code\na.png,1234.5,007\nbé.png,2,12\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, KEYS, **options)

    return read


def column(read, cells, separator=";"):
    text = f"file{separator}x\n" + "".join(f"{i}{separator}{x}\n" for i, x in enumerate(cells))
    return read(text)[0]["x"].to_pylist()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace("\n", "\r").rstrip(),
        PLAIN.replace(",", "|"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",,\n\n,,,,\n"),
        "sep=:\n" + PLAIN.replace(",", ":"),
        'Stock list, spring\n"Two\nlines",,\n\n' + PLAIN,
        '12" tiles;;\n;;\nfile;price;code\na.png;1.234,50;007\nbé.png;2;12\n',
        'file;price;code\na.png;1\u202f234,5;="007"\nbé.png;2,0;12\n',
        '"file","price","code"\n"a.png","1,234.50","007"\n"bé.png","2","12"\n',
        ",file,price,code\n,a.png,1234.5,007\n,bé.png,2,12\n",
        PLAIN + PLAIN,
    ],
    ids=range(14),
)
def test_every_way_of_saving_a_table_reads_the_same(read, content):
    table, key = read(content)
    assert (table.to_pydict(), key) == (EXPECTED, "file")


def test_the_key_is_the_first_that_matches_in_any_case_and_is_text(read):
    table, key = read("ID, File \n1,2\n")
    assert (table.to_pydict(), key) == ({"ID": [1], "File": ["2"]}, "File")
    assert read("id\n01.02.2024\n")[0].to_pydict() == {"id": ["01.02.2024"]}
    assert read("id\n1\n2\n")[0].to_pydict() == {"id": ["1", "2"]}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "-3", "+4", "N/A"], [1, None, -3, 4, None]),
        (["TRUE", "false", "", "WAHR"], [True, False, None, True]),
        (["1,5", "−2", "1,5E+03", ",5"], [1.5, -2.0, 1500.0, 0.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "12,34,567"], [1234, 1234567]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1'234.5"], [1234.5]),
        (["9007199254740993"], [9007199254740993]),
        (["$1,234.50", "($2.25)", "-$3", "#DIV/0!"], [1234.5, -2.25, -3.0, None]),
        (["1.234,50 €", "2,25-"], [1234.5, -2.25]),
        (["１２．５", "３"], [12.5, 3.0]),
        (["1/2/2024", "31/01/2024", ""], ["2024-02-01", "2024-01-31", None]),
        (["1/2/2024 2:05 PM", "1/31/2024 9:00 AM"], ["2024-01-02 14:05:00", "2024-01-31 09:00:00"]),
        (["01.02.2024", "unknown"], ["2024-02-01", "unknown"]),
        (["1 May 2024"], ["2024-05-01"]),
        (["", ""], [None, None]),
        (['"two\nlines; ""quoted"""', "NA", ""], ['two\nlines; "quoted"', "NA", None]),
    ],
)
def test_columns_get_their_type(read, cells, values):
    found = column(read, cells)
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "8"],
        ["12345678901234567890123", "1"],
        ["9007199254740993", "0.5"],
        ["+4915112345678"],
        ["12E3", "1"],
        ["1.2.3", "1.2"],
        ["10.10.10.100"],
        ["1e+999"],
        ["٣"],
        ["$5", "€5"],
        ["(1)", "2-"],
        ["10.11.12"],
    ],
)
def test_what_a_number_would_change_stays_text(read, cells):
    assert column(read, cells) == cells


def test_columns_known_as_text_stay_text(read):
    table, _ = read("file;x;y\na;1.234;\n", text_columns=["x", "y"])
    assert table["x"].to_pylist() == ["1.234"] and table["y"].type == pa.string()


def test_the_rest_of_the_file_settles_an_ambiguous_number(read):
    assert read("file;x;y\na;1.234;2,5\n")[0]["x"].to_pylist() == [1234]
    assert read("file;x;y\na;1.234;2.5\n")[0]["x"].to_pylist() == [1.234]
    assert column(read, ["1.234"], ",") == [1.234]


def test_short_rows_and_unnamed_columns_lose_nothing(read):
    table, _ = read(",file,x\n0,a\n1,b,2\n")
    assert table.to_pydict() == {"column_1": [0, 1], "file": ["a", "b"], "x": [None, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file;x\na;7\nb;1.234\n", r"'1\.234' on line 3 may be 1\.234 or 1234"),
        ('file,x\na,"1,234"\n', "ambiguous"),
        ("file,x\na,1/1/2024\nb,1/2/2024\n", "line 3 may be 2024-02-01 or 2024-01-02"),
        ("file;x\na;1.5\nb;2,5\n", "mixes decimal commas .*line 3.*line 2"),
        ('file,x\n"a\na",1\nb,2,5\n', "line 4 has 3 cells"),
        ("title\nfile,x,x\na,1,2\n", "line 2 names 'x' twice"),
        ('file,x\na,"open\nb,2\n', "line 2 has a stray or unclosed quote"),
        ("file,x\na,1\n,2\n", "line 3 has no 'file'"),
        ("file,x\na,1\nb,1\na,2\n", "lines 2 and 4"),
        ("name,x\na,1\n", "no header row has a column named file or id"),
        ("", "empty"),
        (PLAIN.encode("cp1252"), "line 3 is not UTF-8"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 cut short", "damaged"),
    ],
)
def test_faults_are_named_with_their_line(read, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read(content)


def test_parquet_keeps_its_types_but_for_the_key(tmp_path):
    path = tmp_path / "table.parquet"
    pq.write_table(pa.table({"Id": [7, 8], "x": ["1", "2"]}), path)
    table, key = read_table(path, KEYS)
    assert (table.to_pydict(), key) == ({"Id": ["7", "8"], "x": ["1", "2"]}, "Id")
    with pytest.raises(InvalidInputError, match="no column is named name"):
        read_table(path, ["name"])
    pq.write_table(pa.table({"id": ["a", None]}), path)
    with pytest.raises(InvalidInputError, match="row 2 has no 'id'"):
        read_table(path, KEYS)
    with pytest.raises(InvalidInputError, match="cannot open"):
        read_table(tmp_path / "gone.csv", KEYS)
