"""What a column's name says of it."""

import re

CODE_WORDS = ("id", "code", "key", "nbr", "zip", "postcode")
"""An integer column whose name ends with one of these is nominal."""
MAYBE_CODE = re.compile(r"no|nr|num|number|status|type|category|class|group|region|.+code|.{3,}(?<!pa)(?<!val)id")


def words(name: str) -> list[str]:
    """In lower case. A word ends at `_`, `.`, `-`, a space or a change of case, as in `CustomerID` and `ZIPCode`."""
    spaced = "".join(
        f" {letter}" if letter.isupper() and (not before.isupper() or after.islower()) else letter
        for before, letter, after in zip(f" {name}", name, f"{name[1:]} ", strict=False)
    )
    return re.findall(r"[^_.\-\s]+", spaced.casefold())


def names_a_code(name: str) -> bool:
    return any(last in CODE_WORDS for last in words(name)[-1:])


def may_name_a_code(name: str) -> bool:
    """Too unsure to decide a role, but worth a note: `RepNumber`, `id_store`, `status`, `userid`, `zip5`."""
    found = [word.rstrip("0123456789") for word in words(name)]
    return any(word in CODE_WORDS for word in found) or any(MAYBE_CODE.fullmatch(last) for last in found[-1:])
