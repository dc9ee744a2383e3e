"""How numbers are written, and their values."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

WHOLE, REAL = pa.int64(), pa.float64()


class NumberKind(NamedTuple):
    pattern: str
    types: dict[str, pa.DataType]
    """Its type under each decimal mark that can read it."""


_EXPONENT = r"(e[-+]?\d+)?"
_LEAD = r"[1-9]\d{0,2}"
# The first that fits counts. Any may have a sign.
NUMBER_KINDS = {
    "integer": NumberKind(r"0|[1-9]\d{0,17}", {".": WHOLE, ",": WHOLE}),
    "point or thousands": NumberKind(rf"{_LEAD}\.\d{{3}}", {".": REAL, ",": WHOLE}),
    "point": NumberKind(rf"((0|[1-9]\d*)\.\d*|\.\d+){_EXPONENT}", {".": REAL}),
    "long": NumberKind(r"[1-9]\d{18,}", {".": REAL, ",": REAL}),
    "power": NumberKind(r"\d+e[-+]?\d+|inf|infinity", {".": REAL, ",": REAL}),
    "code": NumberKind(r"0\d+(\.\d+)?", {}),
    "comma or thousands": NumberKind(rf"{_LEAD},\d{{3}}", {".": WHOLE, ",": REAL}),
    "comma": NumberKind(rf"\d*,\d+{_EXPONENT}", {",": REAL}),
    "thousands commas": NumberKind(rf"{_LEAD}(,\d{{2,3}}){{1,4}},\d{{3}}", {".": WHOLE}),
    "thousands points": NumberKind(rf"{_LEAD}(\.\d{{3}}){{2,5}}", {",": WHOLE}),
    "thousands commas and a point": NumberKind(rf"{_LEAD}(,\d{{2,3}})*,\d{{3}}\.\d+", {".": REAL}),
    "thousands points and a comma": NumberKind(rf"{_LEAD}(\.\d{{3}})+,\d+", {",": REAL}),
}

_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_DIGIT = r"[\d０-９]"
_CURRENCY = r"(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf)"
SYMBOL = rf"%|{_CURRENCY}"
# A number as a spreadsheet shows it: with a unit, spaces between thousands, or another way to say minus.
_FORMATTED = (
    rf"(?i)^(?P<sign>[-+−–－(]?)(?:(?P<prefix>{_CURRENCY}){_SPACE}*)?(?P<inner_sign>[-+−–－(]?)"
    rf"(?P<amount>{_DIGIT}{{1,3}}(?:(?:['’]|{_SPACE}){_DIGIT}{{3}})+(?:[.,]{_DIGIT}+)?|[.,]?{_DIGIT}[\d０-９.,．]*)"
    rf"(?P<inner_end>[-)]?)(?P<suffix>{_SPACE}*(?:{SYMBOL})|{_SPACE}[\pL°/²³]{{1,8}}|[kmc]?[gm]|lbs?|°[cf])?"
    r"(?P<end>[-)]?)$"
)
_MINUS_SIGNS = pa.array(["-", "−", "–", "－", "()"])


def unformatted(values: pa.Array) -> tuple[pa.Array, pa.Array]:
    """`-1234,5` and `€` for `(1 234,5 €)`. Both are null for what is no such number."""
    parts = pc.extract_regex(values, _FORMATTED)

    def joined(*names: str) -> pa.Array:
        return pc.binary_join_element_wise(*(pc.struct_field(parts, name) for name in names), "")

    signs = joined("sign", "inner_sign", "inner_end", "end")
    sign = pc.if_else(pc.is_in(signs, _MINUS_SIGNS), "-", signs)  # Others, such as `--`, fit no kind of number.
    digits = pc.replace_substring_regex(pc.utf8_normalize(joined("amount"), "NFKC"), "[ '’]", "")
    return pc.binary_join_element_wise(sign, digits, ""), pc.utf8_trim_whitespace(joined("prefix", "suffix"))


def to_numbers(values: pa.Array, type: pa.DataType, mark: str, is_formatted: bool) -> pa.Array:
    if is_formatted:
        values = pc.coalesce(unformatted(values)[0], values)
    values = pc.replace_substring(pc.utf8_ltrim(values, "+"), "," if mark == "." else ".", "")
    return (values if mark == "." else pc.replace_substring(values, ",", ".")).cast(type)
