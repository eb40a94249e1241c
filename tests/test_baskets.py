import sys

import numpy as np
import pyarrow as pa
import pytest

from hideflow.errors import InputError
from hideflow.sources import baskets
from hideflow.sources.words import split_words


def lines(tmp_path, text, name="baskets.dat", **options):
    (tmp_path / name).write_bytes(text.encode())
    return baskets.read_lines(tmp_path / name, **options)


def test_lines_come_out_in_canonical_order_without_repeats(tmp_path):
    table = lines(tmp_path, "\ufeffb 10 9\ta b \r\n\r\n  007 7 ?\n?\n", missing=["?"])
    baskets.write_lines(table, tmp_path / "release.dat")
    assert (tmp_path / "release.dat").read_text() == "9 10 a b\n7 007\n"


def test_words_are_split_as_python_splits_them():
    blanks = [c for c in map(chr, range(sys.maxunicode)) if c.isspace()]
    pieces = [*blanks, *["a", "b", "\0", "\x1b", "é", "\u200b", "long-prefix-"] * 9]
    random = np.random.default_rng(0)
    texts = [
        "".join(pieces[i] for i in random.integers(len(pieces), size=n % 20)) for n in range(900)
    ]
    for chosen in texts, [text for text in texts if text.isascii()], [""], []:
        split = split_words(pa.array(["sliced off", *chosen])[1:])
        assert split.to_pylist() == [text.split() for text in chosen]
        assert len(split.values.dictionary) == len({*" ".join(chosen).split()})


def test_words_outgrow_the_first_table_and_equal_digests_stay_apart():
    # A Thue-Morse word and its complement have one polynomial digest, modulo 2^64.
    twins = ["".join(letters[n.bit_count() % 2] for n in range(2048)) for letters in ("ab", "ba")]
    words = [*twins, *map(str, range(40_000))] * 2
    assert split_words(pa.array([" ".join(words)])).to_pylist() == [words]


def test_items_are_one_across_the_blocks_of_a_file(tmp_path):
    cells = [f"{n % 7} {n + 7}" for n in range(160_000)]
    assert lines(tmp_path, "\n".join(cells))["items"].to_pylist() == cells


def test_delimited_items_keep_their_spaces_and_quotes(tmp_path):
    table = lines(tmp_path, 'whole milk, "salt, fine",,\n"whole milk"\n', "b.csv", delimiter=",")
    assert baskets.split_cells(table["items"])[1] == ["salt, fine", "whole milk"]
    baskets.write_lines(table, tmp_path / "release.dat", ",")
    assert (tmp_path / "release.dat").read_text() == '"salt, fine",whole milk\nwhole milk\n'
    assert baskets.read_lines(tmp_path / "release.dat", ",") == table
    assert lines(tmp_path, "whole\xa0milk,whole milk", "b.csv", delimiter=",") == table[1:]


@pytest.mark.parametrize(
    ("text", "name", "complaint"),
    [
        ("order,item\n1,secret\n", "pairs.csv", "Say what pairs.csv holds"),
        ("\n \n", "b.dat", "is empty"),
        ("", "b.dat", "is empty"),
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
