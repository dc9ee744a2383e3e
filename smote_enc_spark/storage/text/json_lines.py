"""JSON objects as columns of text cells. Arrow's own reader refuses a column that mixes numbers and strings."""

import json
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.text.cells import Block, trimmed
from smote_enc_spark.storage.text.options import TextOptions

BARE = pa.float64()
BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff]|(?://|```)[^\n]*\n)*")
# What Arrow raises for values that have no common type.
NO_TYPE = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError, TypeError)


class JsonFormat:
    def below_header(self, text: str, options: TextOptions) -> tuple[str, tuple[str, ...]]:
        return text, ()

    def split(self, text: str) -> tuple[Block, str]:
        """The whole objects of a text that starts at one, and the rest."""
        # Bare values stay as they are spelled, and being bytes they can be told from strings.
        as_spelled: dict[str, Any] = dict.fromkeys(["parse_int", "parse_float", "parse_constant"], str.encode)
        decode = json.JSONDecoder(object_pairs_hook=_record, **as_spelled).raw_decode
        records, at = [], 0
        while (between := BETWEEN_OBJECTS.match(text, at)) and (at := between.end()) < len(text):
            try:
                record, end = decode(text, at)
            except json.JSONDecodeError as error:
                if "\n" in text[error.pos :]:
                    raise self.unfinished(
                        text[max(at, error.pos - 100, text.rfind("\n", 0, error.pos) + 1) :]
                    ) from None
                break
            if not isinstance(record, dict):
                raise self.unfinished(text[at:])
            records.append(record)
            at = end
        block = Block({})
        for name in dict.fromkeys(chain.from_iterable(records)):
            try:
                cells, block.json_types[name] = _column([record.get(name) for record in records])
                block.columns[name] = trimmed(pa.array(cells, pa.string()))
            except UnicodeEncodeError as error:
                raise InvalidInputError(
                    f"JSON field {name!r} has an unpaired UTF-16 surrogate in {error.object[:80]!a}. Fix or remove it."
                ) from None
        return block, text[at:]

    def unfinished(self, text: str) -> InvalidInputError:
        return InvalidInputError(
            f"This is no whole JSON object: {text[:120].splitlines()[0]!r}. Write one object a line, as pandas does "
            "with to_json(path, orient='records', lines=True)."
        )


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise InvalidInputError(
            f"An object has the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice. Keep one."
        )
    return record


def _column(values: list[Any]) -> tuple[list[Any], set[pa.DataType | None]]:
    kinds = set(map(type, values)) - {type(None)}
    if str in kinds and len(kinds) > 1:  # An empty string is as missing as null is.
        values = [None if isinstance(value, str) and not value.strip() else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds - {str, bytes}:
        as_text = partial(json.dumps, default=json.loads, ensure_ascii=False)
        values = [as_text(value) if isinstance(value, bool | dict | list) else value for value in values]
    if kinds in ({dict}, {list}):
        with suppress(*NO_TYPE):
            return values, {nested(pa.array(values, pa.string())).type}
    return values, {BARE if kind in (bytes, bool) else None for kind in kinds}


def nested(values: pa.Array, type: pa.DataType | None = None) -> pa.Array:
    return pa.array([json.loads(text or "null") for text in values.to_pylist()], type)


def common_type(types: set[pa.DataType]) -> pa.DataType | None:
    """Of a column's nested values, if they have one that Parquet can hold."""
    with suppress(*NO_TYPE):
        return _writable(
            pa.unify_schemas([pa.schema({"": type}) for type in types], promote_options="permissive")[0].type
        )
    return None


def _writable(type: pa.DataType) -> pa.DataType:
    if pa.types.is_list(type):
        return pa.list_(_writable(type.value_type))
    if pa.types.is_struct(type):
        if not type.num_fields:
            raise TypeError("Parquet has no empty struct")
        return pa.struct(sorted((field.name, _writable(field.type)) for field in type))
    return pa.string() if pa.types.is_null(type) else type
