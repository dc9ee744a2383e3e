"""A table that is the same on every machine, the settings that were recorded on it, and the digest of a result."""

import hashlib
from datetime import date, timedelta
from decimal import Decimal

SCHEMA = (
    "id long, amount double, ratio float, visits int, fee decimal(9, 2), city string, member boolean, opened date,"
    " tags array<string>, y string"
)
COMMON = {"label_col": "y", "id_cols": ["id"], "lineage": True}
SETTINGS = {
    "smote-enc": ("smote-enc", {}),
    "smote-enc unscaled": ("smote-enc", {"scaling": "none", "k_neighbors": 3, "random_state": 7}),
    "smote-enc without lineage": ("smote-enc", {"lineage": False, "sampling_strategy": "150%"}),
    "smote-enc parent": ("smote-enc", {"nominal_rule": "parent"}),
    "smote-enc gap per feature": ("smote-enc", {"gap": "feature"}),
    "smote-enc woe": ("smote-enc", {"association": "woe"}),
    "smote-enc residual": ("smote-enc", {"association": "residual"}),
    "smote-enc borderline": ("smote-enc", {"variant": "borderline"}),
    "smote-enc adasyn": ("smote-enc", {"variant": "adasyn"}),
    "smote-enc svm": ("smote-enc", {"variant": "svm"}),
    "smote-enc deterministic": ("smote-enc", {"variant": "deterministic"}),
    "smote-enc enn": ("smote-enc", {"cleaning": "enn"}),
    "smote-enc tomek": ("smote-enc", {"cleaning": "tomek"}),
    "smote-nc": ("smote-nc", {}),
    "smote-nc parent": ("smote-nc", {"nominal_rule": "parent", "gap": "feature"}),
    "smote": ("smote", {"passthrough_cols": ["city", "member"]}),
    "random-over": ("random-over", {}),
    "random-under": ("random-under", {}),
}


def draw(row, name, size):
    """From a hash, because a library's generator may change between its releases."""
    return int.from_bytes(hashlib.sha256(f"{row} {name}".encode()).digest()[:4], "big") % size


def table_rows():
    """Three overlapping classes and two unlabelled rows, with nulls, and rows that differ only in their id."""
    rows = []
    for i, (label, shift) in enumerate([("big", 0)] * 160 + [("mid", 1)] * 50 + [("few", 2)] * 30 + [(None, 0)] * 2):
        like = i - 1 if i % 20 == 5 else i
        rows.append(
            (
                i,
                None if like % 17 == 3 else (draw(like, "amount", 40_000) + 15_000 * shift) / 100,
                (draw(like, "ratio", 1000) + 300 * shift) / 1024,
                draw(like, "visits", 12) + shift,
                Decimal(draw(like, "fee", 5000)) / 100,
                None if like % 13 == 2 else "abcdéf"[draw(like, "city", 4) + shift],
                draw(like, "member", 4) <= shift,
                date(2020, 1, 1) + timedelta(draw(like, "opened", 900)),
                ["x", "y", "z"][: draw(like, "tags", 4)],
                label,
            )
        )
    return rows


def digest(rows):
    return hashlib.sha256("\n".join(sorted(repr(tuple(row)) for row in rows)).encode()).hexdigest()[:24]
