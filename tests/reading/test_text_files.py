import codecs
import io
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alsobought import read
from alsobought.errors import InputError, SettingsError
from alsobought.reading.formats import parsing, text
from tests.reading.logs import pairs, saved

PAIRS = [(1, "A"), (1, "B"), (2, "A")]


@pytest.mark.parametrize(
    "content",
    [
        "user,item\n1,A\n1,B\n2,A",
        "user,item\r1,A\r1,B\r2,A\r",
        "sep=|\nuser|item\n1|A\n1|B\n2|A\n",
        "Sales, by item;;\n;;\nuser;item;note\n1;A;x,y\n;;\n1;B;\n\n2;A;\n;\n  \n\x1a",
        "Shop:,Mine\nFrom:,2024\n\nuser,item\n1,A\n1,B\n2,A\n",
        "user::item\n1::A\n1::B\n2::A\n",
        "user   item\n   1   A\n   1   B \n   2   A\n",
        '"user", "note", "item"\n"1", "x, y", "A"\n"1", "", "B"\n"2", "", "A"\n',
        'user,note,item\n1,"two\nlines, ""quoted""",A\n1,12" pizza,B\n2,"",A\n',
        "user,item\n1,A,\n1,B,\n2,A,\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_file_s_purchases(tmp_path, content):
    assert pairs(saved(tmp_path, content)) == PAIRS


def test_titles_empty_rows_and_pasted_headers_are_counted(tmp_path):
    summary = read(saved(tmp_path, "Report\nuser,item\n1,A\n\nuser,item\n2,A\n")).summary
    assert summary.left_out == {"above the header": 1, "no item": 1, "the header again": 1}
    assert (summary.rows_read, summary.rows_counted) == (5, 2)


@pytest.mark.parametrize("header", ["", "item,user\n", "sku,who\n"])
def test_columns_go_by_position_with_or_without_a_header(tmp_path, header):
    assert pairs(saved(tmp_path, header + "A,1\nB,1\nA,2\n"), user=2, item=1) == PAIRS


def test_a_file_without_a_header_says_how_to_name_its_columns(tmp_path):
    with pytest.raises(InputError, match=r"--user 1 --item 2.*--format baskets"):
        read(saved(tmp_path, "1,A\n1,B\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("block_bytes", [256, 1 << 20])
def test_text_is_decoded_wherever_its_first_accent_stands(tmp_path, monkeypatch, encoding, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    content = "user,item\n" + "1,Bread\n" * 100 + "1,Café crème £2\n" + "1,Bread\n" * 100
    assert pairs(saved(tmp_path, content.encode(encoding))) == [(1, "Bread"), (1, "Café crème £2")]


@pytest.mark.parametrize("item", ["½", "ÖL", "12°", "Ærø", "©", "µm", "šž", "™", "Voucher €10", "№5", "Tee™"])
@pytest.mark.parametrize(
    ("start", "note"), [(b"", b"x"), (b"", b"cut sh\xc3"), (codecs.BOM_UTF8, b"\xff" * 9)]
)
def test_utf_8_wins_where_windows_1252_would_also_do(tmp_path, item, start, note):
    content = start + f"user,item,note\n1,{item},".encode() + note + b"\n"
    assert pairs(saved(tmp_path, content)) == [(1, item)]


@pytest.mark.parametrize("block_bytes", range(251, 259))
def test_a_first_accent_may_straddle_two_blocks(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    assert pairs(saved(tmp_path, "user,item\n" + "1,Bread\n" * 30 + "1,10€\n")) == [(1, "10€"), (1, "Bread")]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_that_was_cut_short_is_refused(tmp_path, encoding):
    with pytest.raises(InputError, match="is not text in"):
        read(saved(tmp_path, "user,item\n1,Mug\n2,Tea\n".encode(encoding)[:-1]))


def test_another_encoding_is_asked_for_by_name(tmp_path):
    path = saved(tmp_path, ("user,item\n" + "1,Чай чёрный листовой\n" * 9).encode("cp1251"))
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert pairs(path, encoding="cp1251") == [(1, "Чай чёрный листовой")]
    with pytest.raises(SettingsError, match="no --encoding klingon"):
        read(path, encoding="klingon")


@pytest.mark.parametrize("block_bytes", [64, 1 << 20])
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("1,A\n1,A,x\n", "2 cells where there are 3 columns\\. Mend"),
        ("1,A,x,y\n1,A,x\n", "4 cells where there are 3 columns"),
        ('1,A,"cut sho', "a quote is opened and never closed"),
        ('1,A,"x\n2,B,y\n3,C,z\n', "a quote is opened and never closed"),
        ('1,A,"x\n2,B,y\n3,C,"z\n4,D,w\n', "a quote is opened and never closed"),
    ],
)
def test_a_broken_row_is_named_as_a_spreadsheet_numbers_it(
    tmp_path, monkeypatch, block_bytes, ending, message
):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    content = 'Title\nuser,item,note\n1,A,"two\nlines"\n\n' + "1,A,x\n" * 50 + ending
    with pytest.raises(InputError, match=f"log.csv, row 55: {message}"):
        read(saved(tmp_path, content))


@given(
    notes=st.lists(st.text('a,"\n\r', max_size=6), min_size=1, max_size=30),
    block_bytes=st.integers(30, 90),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_blocks_are_never_cut_inside_a_quoted_cell(tmp_path_factory, notes, block_bytes, line_end):
    quoted = ['"' + note.replace('"', '""') + '"' for note in notes]
    rows = ["note,user,item,size", *(f'{note},1,{at},12"' for at, note in enumerate(quoted))]
    path = saved(tmp_path_factory.getbasetemp(), line_end.join(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block_bytes)
        patch.setattr(parsing, "NEAR_BYTES", 5)
        purchases = read(path)
    assert (purchases.items.values.to_pylist(), purchases.summary.left_out) == (list(range(len(notes))), {})


@given(
    item=st.text('a ,:"\n', max_size=12).map("<{}>".format),
    block_bytes=st.integers(30, 90),
    between=st.sampled_from([",", ", ", "::", "  "]),
)
def test_a_quoted_cell_is_the_same_wherever_a_block_ends(tmp_path_factory, item, block_bytes, between):
    row = "1" + between + '"' + item.replace('"', '""') + '"\n'
    path = saved(tmp_path_factory.getbasetemp(), f"user{between}item\n" + row * 40)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block_bytes)
        assert pairs(path, separator=between.strip() or "space") == [(1, item)]


def test_a_row_without_end_is_refused_before_it_fills_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
    monkeypatch.setattr(text, "LONGEST_ROW", 200)
    with pytest.raises(InputError, match="has a row of over"):
        read(saved(tmp_path, "user,item\n" + "1,A\n" * 50 + "1," + "x" * 1000))


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"user,item\n1,A\n1,B\n2,A\n")))
    assert pairs("-") == PAIRS


@pytest.mark.parametrize(
    ("content", "items"),
    [
        ("whole milk,tea,,\r\n\r\nwhole milk\r\n", ["tea", "whole milk"]),
        ("9  10 \n\n10", [9, 10]),
        ('"a, ""b""";c\n\n"a, ""b"""\n', ["c", 'a, "b"']),
    ],
)
def test_each_line_is_a_basket(tmp_path, content, items):
    purchases = read(saved(tmp_path, content), format="baskets")
    assert pairs(purchases) == [(1, items[0]), (1, items[1]), (3, items[1])]
    assert purchases.summary.left_out == {}


def test_the_baskets_of_two_files_stay_apart(tmp_path):
    paths = [saved(tmp_path, "a,b\n", name) for name in ("one.txt", "two.txt")]
    assert len(read(paths, format="baskets").customers) == 2


def test_json_lines_may_mix_types_and_leave_keys_out(tmp_path):
    lines = '{"user": 1, "item": 71053, "x": [1]}\n{"item": 5}\n\n{"item": "85123A", "user": 1.0, "x": {}}\n'
    assert pairs(saved(tmp_path, lines, "log.jsonl")) == [(1, "71053"), (1, "85123A")]
    with pytest.raises(InputError, match=r"log.jsonl, row 5: this is not a JSON object"):
        read(saved(tmp_path, lines + '{"user": 2, "it', "log.jsonl"))


def test_json_ids_beyond_63_bits_keep_their_digits(tmp_path):
    lines = "".join(f'{{"user": {2**64 - nth}, "item": "A"}}\n' for nth in (2, 1))
    assert pairs(saved(tmp_path, lines, "log.jsonl")) == [(str(2**64 - 2), "A"), (str(2**64 - 1), "A")]


def test_the_header_that_pandas_saves_is_no_purchase(tmp_path):
    assert pairs(saved(tmp_path, ",who,what\n0,ann,A\n1,bob,A\n"), user=2, item=3) == [
        ("ann", "A"),
        ("bob", "A"),
    ]
    with pytest.raises(InputError, match="could be a header or a purchase"):
        read(saved(tmp_path, ",who,what\n7,ann,A\n3,bob,A\n"), user=2, item=3)


@pytest.mark.parametrize("first", ["book", "GIFT"])
def test_a_first_row_of_words_is_not_lost_as_a_header(tmp_path, first):
    log = saved(tmp_path, f"ann,{first}\nann,A1\nbob,A1\n")
    assert pairs(log, user=1, item=2) == [("ann", "A1"), ("ann", first), ("bob", "A1")]


def test_a_word_above_numbers_is_a_header_only_where_it_cannot_be_an_id(tmp_path):
    def by_position(content):
        return pairs(saved(tmp_path, content), user=1, item=2)

    assert by_position("who,what\n1,2\n1,3\n") == [(1, 2), (1, 3)]
    assert by_position("who,what,stars\nann,A,5\n") == [("ann", "A")]
    assert by_position("who,what,stars\nann,A,5\nann,A,-\nann,A,4\n") == [("ann", "A")]
    assert by_position("ann,POST\nann,1\n") == [("ann", "1"), ("ann", "POST")]
    assert by_position("ann,A,\nbob,B,5\n") == [("ann", "A"), ("bob", "B")]
    with pytest.raises(InputError, match="row 1 could be a header or a purchase"):
        by_position("ann,POST\nbob,1\nbob,2\n")


def test_a_row_that_passes_for_a_header_is_never_stored(tmp_path):
    stored = read(saved(tmp_path, "ann,POST\n7,1\n7,2\n"), user=1, item=2).reading
    assert (stored.user, stored.item) == ("1", "2")


@pytest.mark.parametrize(
    "content",
    [
        b"user,item\n1,A\nann@shop.example,B,x\n",
        b"user,item\n1,A\nann@shop.example,\x81\xff,x\n",
        b"ann@shop.example,A\nbob@shop.example,B\n",
        b'{"user": "x", "item": 1}\n{"user": "ann@shop.example", "it',
    ],
)
def test_a_message_about_a_row_names_no_customer(tmp_path, content):
    with pytest.raises(InputError) as refusal:
        read(saved(tmp_path, content))
    assert "ann@" not in str(refusal.value)


@pytest.mark.parametrize("block_bytes", [256, 1 << 20])
@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8"}])
def test_damaged_bytes_fail_only_a_job_that_uses_their_column(tmp_path, monkeypatch, block_bytes, options):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    path = saved(tmp_path, ("user,item,note\n" + "1,Café,x\n" * 90).encode() + b"2,Tea,cut sh\xc3\n")
    assert pairs(path, **options) == [(1, "Café"), (2, "Tea")]
    with pytest.raises(InputError, match=r"'note' holds text in an unknown encoding. Give --encoding"):
        read(path, label="note", **options)


@pytest.mark.parametrize("value", ['["A","B"]', '{"sku":"A"}'])
def test_nested_json_is_not_taken_for_an_id(tmp_path, value):
    with pytest.raises(InputError, match="'item' holds lists or objects"):
        read(saved(tmp_path, f'{{"user":1,"item":{value}}}\n', "log.jsonl"))
