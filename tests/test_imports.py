"""Imports point one way, and the method needs no Spark."""

import ast
import subprocess
import sys

from tests.conftest import ROOT

PACKAGE = ROOT / "smote_enc_spark"
# Each part may import itself and those in the layers before it.
LAYERS = [
    {"errors", "version", "progress"},
    {"neighbors", "options", "sql", "extras"},
    {"method"},
    {"notes"},
    {"pipeline", "parameters", "summary", "engines"},
    {"frames"},
    {"base"},
    {"samplers"},
    {"reports", "storage", "ml", "__init__"},
    {"evaluation"},
    {"cli"},
]
WITH_SPARK = {"engines", "sql", "reports", "storage", "ml", "evaluation", "cli"}


def imports():
    """Each part of the package with each module that it imports, also inside functions."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = [node.module] if isinstance(node, ast.ImportFrom) else []
                yield from ((part, ".".join([*prefix, alias.name]).split(".")) for alias in node.names)


def test_imports_point_one_way():
    layer = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    own = {(part, module[1]) for part, module in imports() if module[0] == PACKAGE.name and module[1] != part}
    assert ("pipeline", "method") in own
    assert {(part, other) for part, other in own if layer[other] >= layer[part]} == set()


def test_only_the_spark_side_names_pyspark():
    assert {part for part, module in imports() if module[0] == "pyspark"} == WITH_SPARK


def test_the_samplers_the_command_and_the_evaluation_import_without_pyspark():
    imported = (
        "import sys; sys.modules['pyspark'] = None; import smote_enc_spark.cli, smote_enc_spark.evaluation.report"
    )
    script = f"{imported}; print(smote_enc_spark.SMOTEENC.title)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT).strip() == "SMOTE-ENC"
