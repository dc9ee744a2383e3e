"""How dates and times are written, and their values."""

import re
from datetime import date
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

DATE, LOCAL_TIME, ZONED_TIME = pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")
ORDERS = ("dmy", "mdy", "ymd")
FIRST_SHORT_YEAR = 1969  # As in strptime.
MONTHS = "january february march april may june july august september october november december"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+(?:\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}})"
)
_HOUR = r"(?:[01]?\d|2[0-3])"
_REST = r":[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
CLOCK = rf",?[t ](?:{_HOUR}{_REST}|(?:0?[1-9]|1[0-2]){_REST} ?[ap]m)"
ZONE = r" ?(?:z|utc|[-+](?:0\d|1[0-4])(?::?[0-5]\d)?)"
_PARTS = (
    rf"(?i)^(?P<day>{DAY})(?:,?[t ](?P<hour>\d+):(?P<minute>\d+):?(?P<second>\d*)\.?(?P<fraction>\d*)"
    r" ?(?P<half>[ap]m)? ?(?P<sign>[-+]?)(?P<zone_hour>\d\d)?:?(?P<zone_minute>\d*))?"
)


def day_texts(values: pa.Array) -> pa.DictionaryArray:
    """Each value without its time of day. Days are few, so they can be read one by one."""
    return pc.struct_field(pc.extract_regex(values, f"(?i)^(?P<day>{DAY})"), "day").dictionary_encode()


def days(texts: pa.DictionaryArray, order: str) -> pa.Array:
    """Null for the likes of 30 February. `order` counts only where a text does not show its own."""
    return pa.array([_day(text, order) for text in texts.dictionary.to_pylist()], DATE).take(texts.indices)


@lru_cache(maxsize=2**17)
def _day(text: str, order: str) -> date | None:
    words = re.findall(r"\d+|[a-z]+", text.lower())
    if words[0].isalpha():
        order = "mdy"
    elif len(words[0]) == 4:
        order = "ymd"
    elif words[1].isalpha() and (order != "ymd" or len(words[2]) == 4):
        order = "dmy"
    day, month, year = (words[order.index(letter)] for letter in "dmy")
    named = (number for number, name in enumerate(MONTHS.split(), 1) if name.startswith(month))
    full_year = int(year) if len(year) == 4 else FIRST_SHORT_YEAR + (int(year) - FIRST_SHORT_YEAR) % 100
    try:
        return date(full_year, next(named, 0) if month.isalpha() else int(month), int(day))
    except ValueError:
        return None


def to_times(values: pa.Array, type: pa.DataType, order: str) -> pa.Array:
    if type == DATE:
        return days(values.dictionary_encode(), order)
    parts = pc.extract_regex(values, _PARTS)

    def number(name: str) -> pa.Array:
        return pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.int64()).to_numpy()

    def equals(name: str, text: str) -> pa.Array:
        return pc.equal(pc.utf8_lower(parts.field(name)), text).to_numpy(zero_copy_only=False)

    hour = number("hour")
    hour = hour + 12 * (equals("half", "pm") & (hour < 12)) - 12 * (equals("half", "am") & (hour == 12))
    zone_minutes = (number("zone_hour") * 60 + number("zone_minute")) * (1 - 2 * equals("sign", "-"))
    seconds = (hour * 60 + number("minute") - zone_minutes) * 60 + number("second")
    fraction = pc.utf8_slice_codeunits(pc.utf8_rpad(parts.field("fraction"), 6, "0"), 0, 6).cast(pa.int64())
    midnight = days(pc.struct_field(parts, "day").dictionary_encode(), order).cast(LOCAL_TIME).cast(pa.int64())
    return pc.add(midnight, seconds * 10**6 + fraction.to_numpy()).cast(type)
