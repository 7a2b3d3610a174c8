"""Roles, numbers and dates."""

from datetime import date, datetime, time, timedelta, timezone

import pandas as pd
import pytest

from alsobought import read
from alsobought.errors import InputError, SettingsError
from alsobought.reading.ledger import Ledger
from tests.reading.logs import entries, pairs, saved, times


def roles(header, **options):
    return read({name: ["1"] for name in header.split(",")}, **options).summary.columns


@pytest.mark.parametrize(
    ("header", "user", "item"),
    [
        ("userId,movieId,rating", "userId", "movieId"),
        (" USER_ID ,Item-ID", " USER_ID ", "Item-ID"),
        ("Customer Name,Customer ID,Product Name,Product ID", "Customer ID", "Product ID"),
        ("Name,Email,Lineitem name,Lineitem sku", "Email", "Lineitem sku"),
        ("visitorid,itemid,transactionid", "visitorid", "itemid"),
        ("Member_number,itemDescription", "Member_number", "itemDescription"),
        ("user,customer_id,sku,item", "user", "item"),
    ],
)
def test_roles_are_guessed_from_usual_names(header, user, item):
    found = roles(header)
    assert (found["user"], found["item"]) == (user, item)


def test_two_candidates_get_a_question_that_shows_the_flags():
    with pytest.raises(InputError, match='--item sku or --item "Product ID"'):
        roles("user,sku,Product ID")
    assert roles("user,sku,Product ID", item="product_id")["item"] == "Product ID"


def test_a_missing_column_gets_the_nearest_name_or_the_list():
    with pytest.raises(InputError, match=r"no column 'Prise' for --weight. Did you mean 'Price'"):
        roles("user,item,Price", weight="Prise")
    with pytest.raises(InputError, match=r"Give --item COLUMN. Its columns are: 'user', 'thing'"):
        roles("user,thing")
    with pytest.raises(InputError, match="--user COLUMN or --basket COLUMN"):
        roles("who,item")
    with pytest.raises(InputError, match="--time COLUMN"):
        roles("user,item", since="2024-01-01")


def test_a_label_is_not_guessed_where_it_could_be_about_a_person():
    assert "label" not in roles("user,item,name")
    assert "label" not in roles("CustomerID,StockCode,Description", user="StockCode", item="CustomerID")


def test_a_column_that_the_job_does_not_use_cannot_fail_it(tmp_path):
    odd = {
        "date": ["never"],
        "timestamp": [object()],
        "order": [{1: 2}],
        "invoice": [[1, "a"]],
        "weight": ["?"],
    }
    assert pairs(pd.DataFrame({"user": [1], "item": [2], **odd})) == [(1, 2)]
    assert pairs(saved(tmp_path, "user,item,date,date,,\n1,2,31.31.31,x,1e999,\n")) == [(1, 2)]


def weights(*cells, **options):
    log = {"user": [1] * len(cells), "item": range(len(cells)), "w": cells}
    return list(entries(read(log, weight="w", **options)).values())


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2.5", "1,234", "1e3", ".5", "+2"], [2.5, 1234, 1000, 0.5, 2]),
        (["2,5", "1.234", "1.234,5", "1 234,5"], [2.5, 1234, 1234.5, 1234.5]),
        (["£2.50", "-$1", "(3)", "4-", "\N{MINUS SIGN}5", "1'000 €"], [2.5, -1, -3, -4, -5, 1000]),
        (["0.125", "1.250"], [0.125, 1.25]),
    ],
)
def test_the_whole_column_settles_the_decimal_mark(cells, expected):
    assert weights(*cells) == expected


def test_a_long_column_is_read_as_a_short_one_is():
    """Its first look is at a sample."""
    filler = 5000
    assert weights("2.5", *["1.250"] * filler, "1,234")[-2:] == [1.25, 1234]
    assert weights(*["1.250"] * filler, "2,5")[-2:] == [1250, 2.5]
    assert weights(*["2.5"] * filler, "1.250")[-1] == 1.25
    with pytest.raises(InputError, match="can be read in two ways"):
        weights(*["2"] * filler, "1.250")
    assert moments(*["01/02/2024"] * filler, "02/13/2024")[0] == datetime(2024, 1, 2)
    assert set(moments(*["1711386309", "1711386309.0"] * filler)) == {datetime(2024, 3, 25, 17, 5, 9)}


def test_an_open_decimal_mark_gets_a_question_unless_only_the_sign_matters():
    with pytest.raises(InputError, match=r"'1,234' shows. Give --decimal comma or --decimal point"):
        weights("1,234", "2")
    assert weights("1,234", "2", decimal="comma") == [1.234, 2]
    assert pairs({"user": [1, 1, 1], "item": [1, 2, 3], "qty": ["1,234", "-1,000", "NULL"]}) == [(1, 1)]


def test_a_quantity_that_is_no_number_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(InputError, match=r"row 3: 'two' .* --quantity none"):
        read(saved(tmp_path, "user,item,qty\n1,A,1\n1,B,two\n"))


def moments(*cells, clock=None, **options):
    log = {"user": [1] * len(cells), "item": range(len(cells)), "date": cells} | (
        {"time": clock} if clock else {}
    )
    return [moment for [moment] in times(read(log, keep_times=True, **options)).values()]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25 17:05:09",
        "2024-03-25T17:05:09Z",
        "2024-03-25T19:05:09.000+02:00",
        "2024-03-25 12:05:09 -0500",
        "2024-03-25 17:05:09 UTC",
        "2024/3/25 17:05:09",
        "25.03.2024 17:05:09",
        "25/3/24 17:05:09",
        "3/25/2024 5:05:09 PM",
        "Mar 25, 2024, 5:05:09 pm",
        "Mon, 25 Mar 2024 17:05:09 GMT",
        "25-Mar-24 17:05:09",
        "20240325170509",
        20240325170509,
        "1711386309",
        1711386309,
        1711386309.0,
        1711386309_000,
        1711386309_000_000_000,
        datetime(2024, 3, 25, 17, 5, 9),
        datetime(2024, 3, 25, 18, 5, 9, tzinfo=timezone(timedelta(hours=1))),
    ],
)
def test_every_usual_form_of_a_time_is_read(cell):
    assert moments(cell) == [datetime(2024, 3, 25, 17, 5, 9)]


def test_days_midnight_fractions_and_mixed_zones_are_read():
    assert (
        moments(20240325)
        == moments(date(2024, 3, 25))
        == moments("3/25/2024 12:00 AM")
        == [datetime(2024, 3, 25)]
    )
    assert moments("2024-03-25 01:00:00,25", "2024-03-25T01:00+01") == [
        datetime(2024, 3, 25, 1, 0, 0, 250_000),
        datetime(2024, 3, 25),
    ]


@pytest.mark.parametrize(
    "clock", ["9:58:11", time(9, 58, 11), timedelta(seconds=35_891), "2024-03-25 09:58:11"], ids=repr
)
def test_a_date_and_a_time_column_are_joined(clock):
    assert moments("25.03.2024", clock=[clock]) == [datetime(2024, 3, 25, 9, 58, 11)]


def test_the_whole_column_settles_day_or_month_first_across_files(tmp_path):
    saved(tmp_path, "user,item,date\n1,A,01/02/2024\n", "a.csv")
    for last, expected in [("13/02/2024", datetime(2024, 2, 1)), ("02/13/2024", datetime(2024, 1, 2))]:
        saved(tmp_path, f"user,item,date\n1,B,{last}\n", "b.csv")
        assert times(read(tmp_path, keep_times=True))[1, "A"] == [expected]


def test_an_open_date_order_gets_a_question():
    with pytest.raises(InputError, match="--date-format day-first or --date-format month-first"):
        moments("01/02/2024", "03/03/2024")
    with pytest.raises(InputError, match="--date-format %y-%m-%d or --date-format day-first"):
        moments("24-03-25")
    for date_format in ("day-first", "%d/%m/%Y", "%d/%m/%Y %H:%M"):
        assert moments("01/02/2024 10:30", date_format=date_format) == [datetime(2024, 2, 1, 10, 30)]
    assert moments("01/02/2024 1:3:5", date_format="%d/%m/%Y %H:%M:%S") == [datetime(2024, 2, 1, 1, 3, 5)]
    with pytest.raises(SettingsError, match="--date-format cannot be"):
        moments("01/02/2024", date_format="dd/mm/yyyy")


def test_a_spreadsheet_s_day_numbers_are_not_taken_for_seconds():
    with pytest.raises(InputError, match="--date-format excel"):
        moments("45376,5")
    assert moments("45376,5", date_format="excel") == [datetime(2024, 3, 25, 12)]


@pytest.mark.parametrize(
    "cell", ["31.02.2024", "03.25.2024", "March 2024", "soon", "10:30", "25.03.2024 25:00"]
)
def test_what_is_not_a_date_like_the_others_is_refused_by_row(cell):
    with pytest.raises(InputError, match=f"row 3: '{cell}' in the column 'date'"):
        moments("25.03.2024", "26.03.2024", cell)


@pytest.mark.parametrize("dates", [["25.03.2024", "soon"], ["01/02/2024"] * 2])
def test_trouble_with_dates_that_nobody_asked_for_suggests_doing_without(dates):
    log = {"user": [1, 1], "item": [1, 2], "date": dates}
    with pytest.raises(InputError, match="give --time none"):
        Ledger(log, {}).lines()
    assert Ledger(log, {"time": "none"}).lines().purchases.summary.pairs == 2
    with pytest.raises(InputError) as refusal:
        read(log, since="2024-01-01")
    assert "--time none" not in str(refusal.value)


def test_purchases_know_which_columns_they_lack():
    log = {"user": [1], "item": [1], "order": [1], "date": ["2024-01-01"]}
    assert read(log).unkept == ("time", "basket")
    assert (
        read(log, keep_times=True, per="basket").unkept == read(log, time="none", basket="none").unkept == ()
    )


def test_a_table_is_not_taken_for_a_log():
    with pytest.raises(InputError, match="is a table of related items"):
        roles("item,rank,neighbour,score,support")


def test_a_row_without_a_time_is_left_out_where_time_is_used():
    log = {"user": [1, 1], "item": [1, 2], "date": ["2024-01-01", None]}
    assert read(log, until="2025-01-01").summary.left_out == {"no time": 1}


@pytest.mark.parametrize("kind", [int, str])
@pytest.mark.parametrize(
    ("cell", "pattern"),
    [("15012024", "%d%m%Y"), ("240115", "%y%m%d"), ("202401150000", "%Y%m%d%H%M")],
)
def test_a_date_in_digits_is_not_taken_for_seconds(cell, pattern, kind):
    log = {"user": [1], "item": ["A"], "time": [kind(cell)]}
    with pytest.raises(InputError, match=r"no likely dates.*--date-format"):
        read(log, keep_times=True)
    assert times(read(log, keep_times=True, date_format=pattern)) == {(1, "A"): [datetime(2024, 1, 15)]}


def test_a_counter_is_read_as_seconds_only_when_asked():
    log = {"user": [1], "item": ["A"], "time": [3]}
    with pytest.raises(InputError, match="or epoch"):
        read(log, keep_times=True)
    assert times(read(log, keep_times=True, date_format="epoch")) == {
        (1, "A"): [datetime(1970, 1, 1, 0, 0, 3)]
    }


def test_views_in_an_interaction_type_column_do_not_count_in_silence():
    with pytest.raises(InputError, match="several kinds of event"):
        read({"user": [1, 1], "item": ["A", "B"], "interaction_type": ["view", "purchase"]})


def test_a_column_named_type_holds_events_only_if_its_values_say_so():
    log = {"user": [1, 1], "item": ["A", "B"]}
    with pytest.raises(InputError, match="several kinds of event"):
        read(log | {"type": ["Clicks", "orders"]})
    assert read(log | {"type": ["clicks", "orders"]}, to_event="orders").summary.pairs == 1
    assert read(log | {"type": ["ink cartridge", None]}).summary.pairs == 2
