"""Quotes as other tools write them, in the one form that Arrow reads."""

import re


def with_standard_quotes(text: str, delimiter: str) -> str:
    r"""Arrow would misread ` "a, b"`, `"a \"b\""` as Spark writes it, and `"a" b`, whose quotes are text."""
    ends = rf"{re.escape(delimiter)}\r\n"
    if not re.search(rf'"(?:(?<=\\")|(?<=[^{ends}"]")[^{ends}])', text):
        return text
    doubled, escaped, closed = r'"[^"]*(?:""[^"]*)*', r'[^"\\]*(?:\\.[^"\\]*)+', rf'"(?= *[{ends}])'
    cell = (
        rf'(?<![^{ends}]) *(?:(?P<standard>{doubled}{closed})|"(?P<escaped>{escaped}){closed}'
        rf'|(?P<open>{doubled}\Z)|(?P<text>"[^{ends}]*))'
    )
    return re.sub(cell, _standard, text)


def _standard(cell: re.Match[str]) -> str:
    value = re.sub(r'\\(["\\])', r"\1", cell["escaped"]) if cell["escaped"] else cell["text"]
    return cell["standard"] or cell["open"] or '"' + value.replace('"', '""') + '"'
