"""Names, text and types as SQL. Nothing of the user's reaches a statement except through these."""

import re
from collections.abc import Iterable, Iterator, Mapping

from pyspark.sql import types as T

from smote_enc_spark.errors import InvalidParameterError, OutputError

QUOTED_NAME = r"`(?:[^`]|``)+`"
# Comments, text and the names of functions are matched only to pass over them.
NAME_IN_CODE = re.compile(
    rf"""--.*|/\*[\s\S]*?\*/|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w+\(|({QUOTED_NAME}|\w+(?:\.\w+)*)"""
)
VARCHAR_KEY = "__CHAR_VARCHAR_TYPE_STRING"  # Spark shows such a column as a string, with its true type here.


def quote(name: str) -> str:
    if re.search(r"\$\{\S+\}", name):
        raise InvalidParameterError(
            f"Spark SQL would read ${{…}} in the name {name!r} as a variable. Fill it in, or rename it."
        )
    return backticked(name)


def backticked(name: str) -> str:
    """For the DataFrame API, which reads no variables."""
    return "`" + name.replace("`", "``") + "`"


def unquote_name(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def names_in(code: str) -> Iterator[str]:
    """Every word of some SQL, or of a formula, that may name a column."""
    for name in filter(None, NAME_IN_CODE.findall(code)):
        yield from [unquote_name(name)] if name[0] == "`" else [name, *name.split(".")]


def columns_read(conditions: Iterable[str], columns: Iterable[str]) -> list[str]:
    read = {name.casefold() for condition in conditions for name in names_in(condition)}
    return [name for name in columns if name.casefold() in read]


def get_file_path_column(column_names: Iterable[str]) -> str:
    """Return `_metadata.file_path`. Spark prefixes underscores to it while a stored column has its name."""
    metadata_name, folded_names = "_metadata", set(map(str.casefold, column_names))
    while metadata_name in folded_names:
        metadata_name = f"_{metadata_name}"
    return f"{metadata_name}.file_path"


def name_list(names: Iterable[str]) -> str:
    return f"({', '.join(map(quote, names))})"


def literal(text: str) -> str:
    """`$` is escaped because Spark fills in `${name}` before it parses a statement."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


def property_list(properties: Mapping[str, str]) -> str:
    return f"({', '.join(f'{literal(key)} = {literal(value)}' for key, value in properties.items())})"


def column_definition(field: T.StructField, constrained: bool, column: str | None = None) -> str:
    """Unless `constrained`, it and its fields are nullable. `column` is the one that holds it, if it is a field."""
    kind = field.metadata.get(VARCHAR_KEY) or _type_name(field.dataType, constrained, column or field.name)
    words = [quote(field.name), kind]
    if constrained and not field.nullable:
        words.append("NOT NULL")
    if default := field.metadata.get("CURRENT_DEFAULT"):
        words.append(f"DEFAULT {default}")
    if comment := field.metadata.get("comment"):
        words.append(f"COMMENT {literal(comment)}")
    return " ".join(words)


def _type_name(kind: T.DataType, constrained: bool, column: str) -> str:
    if isinstance(kind, T.StructType):
        return f"struct<{', '.join(column_definition(field, constrained, column) for field in kind)}>"
    if isinstance(kind, T.ArrayType):
        return f"array<{_type_name(kind.elementType, constrained, column)}>"
    if isinstance(kind, T.MapType):
        return (
            f"map<{_type_name(kind.keyType, constrained, column)}, {_type_name(kind.valueType, constrained, column)}>"
        )
    if isinstance(kind, T.UserDefinedType):
        raise OutputError(
            f"The output's columns must change, and SQL cannot name the type of {column!r}, {kind.simpleString()}. "
            "Write to a new table."
        )
    return kind.simpleString()
