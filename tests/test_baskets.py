import pyarrow as pa
import pytest

from hideflow.errors import InputError
from hideflow.sources import baskets


def lines(tmp_path, text, name="baskets.dat", **options):
    (tmp_path / name).write_bytes(text.encode())
    return baskets.read_lines(tmp_path / name, **options)


def test_lines_come_out_in_canonical_order_without_repeats(tmp_path):
    table = lines(tmp_path, "\ufeffb 10 9\ta b \r\n\r\n  007 7 ?\n?\n", missing=["?"])
    baskets.write_lines(table, tmp_path / "release.dat")
    assert (tmp_path / "release.dat").read_text() == "9 10 a b\n7 007\n"


def test_delimited_items_keep_their_spaces_and_quotes(tmp_path):
    table = lines(tmp_path, 'whole milk, "salt, fine",,\n"whole milk"\n', "b.csv", delimiter=",")
    assert baskets.split_cells(table["items"])[1] == ["salt, fine", "whole milk"]
    baskets.write_lines(table, tmp_path / "release.dat", ",")
    assert (tmp_path / "release.dat").read_text() == '"salt, fine",whole milk\nwhole milk\n'
    assert baskets.read_lines(tmp_path / "release.dat", ",") == table


@pytest.mark.parametrize(
    ("text", "name", "complaint"),
    [
        ("order,item\n1,secret\n", "pairs.csv", "Say what pairs.csv holds"),
        ("\n \n", "b.dat", "is empty"),
        ("a\nsecret\x01b\n", "b.dat", "Basket 2 has an item with"),
    ],
)
def test_bad_files_are_refused_without_quoting_them(tmp_path, text, name, complaint):
    with pytest.raises(InputError, match=complaint) as caught:
        lines(tmp_path, text, name)
    assert "secret" not in str(caught.value)


def test_pairs_group_and_spread_again():
    pairs = pa.table({"order": [7, 3, 7, 7], "product": ["tea bags", "jam", "jam", "jam"]})
    table = baskets.group_pairs(pairs, "order", "product")
    assert baskets.spread_pairs(table, "order", "product").to_pydict() == {
        "order": [7, 7, 3],
        "product": ["jam", "tea bags", "jam"],
    }
    numbered = baskets.spread_pairs(table.select(["items"]), "order", "product")
    assert numbered["order"].to_pylist() == [1, 1, 2]


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"order": [1, None], "item": ["a", "b"]}, "'order', row 2 is empty"),
        ({"order": [1, 1], "item": ["a", " "]}, "'item', row 2 is empty"),
        ({"order": [1, 1], "item": ["a", "b"], "who": ["x", "y"]}, "'who', row 2 differs"),
        ({"order": [1], "product": ["a"]}, r"Set \[rules\] item"),
    ],
)
def test_bad_pairs_are_located(columns, complaint):
    with pytest.raises(InputError, match=complaint):
        baskets.group_pairs(pa.table(columns), "order", "item")
