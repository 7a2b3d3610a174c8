"""Which column plays which role."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from alsobought.errors import InputError
from alsobought.options.reading import NONE, ROLES, Reading
from alsobought.reading.log import Log

VAGUE_EVENT = "type"  # as often a type of product or customer, so only its values can tell

# For each role, the usual names in tiers. The first tier that a log has wins; two names in it are a question.
# Names that might as well hold a person's details, such as a bare "name", are never a label.
_NAMES = {
    "user": [
        "user",
        "userid customerid customer custid clientid visitorid buyerid memberid shopperid accountid reviewerid"
        " customerno customernumber customerkey customercode userkey userno membernumber cardnumber uid"
        " householdkey householdid userpseudoid kundennummer kundennr",
        "client buyer member shopper visitor household kunde cliente",
        "email customeremail buyeremail useremail billingemail emailbilling emailaddress",
        "customername username",
    ],
    "item": [
        "item",
        "itemid productid product stockcode sku articleid asin isbn movieid bookid gameid songid trackid"
        " artistid businessid itemcode productcode articlecode itemno productno articleno itemnumber upc ean"
        " productnumber articlenumber itemkey productkey productsku itemsku lineitemsku variantsku stockid"
        " artikelnummer artikelnr iid",
        "variantid parentasin barcode gtin article artikel produkt produit producto movie book",
        "productname itemname lineitemname itemdescription producttitle description title",
    ],
    "basket": [
        "basket",
        "basketid orderid invoiceno invoiceid invoice transactionid transaction order orderno ordernumber"
        " invoicenumber transactionno receiptid receiptno receipt billno cartid"
        " bestellnummer rechnungsnummer",
        "sessionid session usersession",
    ],
    "time": [
        "time",
        "timestamp datetime eventtime eventtimestamp invoicedate orderdate purchasedate transactiondate"
        " orderedat purchasedat orderpurchasetimestamp unixtimestamp unixreviewtime tdat ts"
        " bestelldatum",
        "date createdat eventdate saledate datum",
        "ordertime purchasetime transactiontime invoicetime",
    ],
    "clock": ["clock timeofday ordertime purchasetime transactiontime invoicetime uhrzeit"],
    "quantity": [
        "quantity",
        "qty lineitemquantity quantityordered orderquantity itemquantity qtyordered units unitssold menge",
    ],
    "event": [
        "event",
        "eventtype eventname eventkind behaviortype behaviourtype behavior behaviour actiontype action"
        " interactiontype activitytype",
        VAGUE_EVENT,
    ],
    "label": [
        "label",
        "productname itemname lineitemname producttitle itemtitle booktitle movietitle prodname artikelname",
        "title",
        "description itemdescription productdescription bezeichnung",
    ],
}
# What databases, data frames and shops write in place of a customer, in lower case.
NOBODY = ["null", "(null)", r"\n", "nan", "na", "n/a", "#n/a", "<na>", "none", "undefined", "(not set)", "-"]
NOBODY += ["guest", "anonymous", "unknown"]
ID_ROLES = ("user", "item", "basket")
_TIERS = {role: [set(tier.split()) for tier in tiers] for role, tiers in _NAMES.items()}
ID_NAMES = {name for role in ID_ROLES for tier in _TIERS[role] for name in tier}


def simplified(name: str) -> str:
    """A column name without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def is_usual_name(name: str, role: str, tiers: int | None = None) -> bool:
    return any(simplified(name) in tier for tier in _TIERS[role][:tiers])


def guess(columns: Sequence[str], role: str, taken: Sequence[int] = ()) -> list[int]:
    """The positions of the columns with the most usual names for a role, but for those that are `taken`."""
    names = {at: simplified(name) for at, name in enumerate(columns)}
    free = {at: name for at, name in names.items() if at not in taken}
    tiers = ([at for at, name in free.items() if name in tier] for tier in _TIERS.get(role, []))
    return next(filter(None, tiers), [])


def has_column(log: Log, name: str) -> bool:
    return simplified(name) in map(simplified, log.columns)


def find_column(log: Log, name: str, asked_by: str) -> int:
    """The position of the column with this name, in any case or spacing, or with this number."""
    for form in (str, simplified):
        found = [at for at, column in enumerate(log.columns) if form(column) == form(name)]
        if len(found) > 1:
            numbers = " or ".join(str(at + 1) for at in found)
            raise InputError(f"{log.name} has several columns named {name!r}. Give {asked_by} {numbers}.")
        if found:
            return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(log.columns):
        return int(name) - 1
    near = get_close_matches(name, log.columns, n=1)
    advice = f"Did you mean {near[0]!r}?" if near else f"Its columns are: {_listed(log)}."
    raise InputError(f"{log.name} has no column {name!r} for {asked_by}. {advice}")


def candidates(log: Log, reading: Reading, role: str) -> list[int]:
    """The positions that may hold a role which a log need not have."""
    if (name := getattr(reading, role)) is None:
        return guess(log.columns, role)
    return [] if name == NONE else [find_column(log, name, f"--{role}")]


class Roles:
    """The positions of the columns that a job uses in one log. No other column is even looked for."""

    def __init__(self, log: Log, reading: Reading, keep_times: bool) -> None:
        self._log = log
        self._given = {role: name for role in ROLES if (name := getattr(reading, role)) is not None}
        if reading.catalogue is not None and reading.label and not has_column(log, reading.label):
            self._given["label"] = NONE  # it is the catalogue's
        self._named = {
            role: find_column(log, name, f"--{role}") for role, name in self._given.items() if name != NONE
        }
        self.positions: dict[str, int] = {}

        self._require("item", "items")
        self._find("user")  # also where baskets are counted, since no pair may rest on one customer
        if reading.per == "basket" or (reading.per is None and "user" not in self.positions):
            self._require("basket", "orders" if reading.per else "customers or orders")
        if "basket" not in self.positions or reading.exclude_users is not None:
            self._require("user", "customers")
        for role in ("quantity", "weight", "event"):
            self._find(role)
        if reading.from_event or reading.to_event:
            self._require("event", "kinds of event")
        if keep_times or reading.since or reading.until:
            self._find_time()
        self._find_label()

    def _find(self, role: str) -> None:
        if role in self._given:
            found = [self._named[role]] if role in self._named else []
        else:
            rivals = [at for other, at in self._named.items() if other in ("user", "item")]
            found = guess(self._log.columns, role, rivals if role in ID_ROLES else [])
        if len(found) > 1 and role != "label":
            names = [self._log.columns[at] for at in found]
            choices = map(_quoted, names) if len(set(names)) == len(names) else (at + 1 for at in found)
            flags = " or ".join(f"--{role} {choice}" for choice in choices)
            raise InputError(f"{self._log.name} has several columns that could be the {role}. Give {flags}.")
        if found:
            self.positions[role] = found[0]

    def _require(self, role: str, holding: str) -> None:
        self._find(role)
        if role not in self.positions:
            if {"item", "rank", "neighbour"} <= set(self._log.columns):
                raise InputError(f"{self._log.name} is a table of related items. Give the log of purchases.")
            flags = "--user COLUMN or --basket COLUMN" if " or " in holding else f"--{role} COLUMN"
            advice = f"Give {flags}. Its columns are: {_listed(self._log)}."
            if role == "item":
                advice += (
                    " Without a header, count columns from 1: --user 1 --item 2."
                    " For one basket a line, give --format baskets."
                )
            raise InputError(f"{self._log.name} has no column that is known to hold {holding}. {advice}")

    def _find_time(self) -> None:
        """Beside a column of dates, a column named "time" is the time of day."""
        self._require("time", "dates")
        self._find("clock")
        names, time = [simplified(name) for name in self._log.columns], self.positions["time"]
        if "clock" not in self._given and "time" in names:
            clock = names.index("time")
            dates = guess(self._log.columns, "time", [clock]) if time == clock else [time]
            if len(dates) == 1 and re.search("date$|datum", names[dates[0]]):
                self.positions |= {"time": dates[0], "clock": clock}
        if self.positions.get("clock") == self.positions["time"]:
            del self.positions["clock"]

    def _find_label(self) -> None:
        """Descriptions name products, so they are not guessed for what is known to be something else."""
        item = self._log.columns[self.positions["item"]]
        if "label" in self._given or not (is_usual_name(item, "user") or is_usual_name(item, "basket")):
            self._find("label")
        if "label" not in self._given and self.positions.get("label") == self.positions["item"]:
            del self.positions["label"]


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w.-]+", name) else f'"{name}"'


def _listed(log: Log, most: int = 40) -> str:
    return ", ".join(repr(name[:60]) for name in log.columns[:most]) + (", ..." if log.columns[most:] else "")
