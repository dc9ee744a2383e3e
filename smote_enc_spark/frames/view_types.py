"""Conversion of Arrow's `string_view` and `binary_view`, for which `take` and most other kernels do not exist."""

import pyarrow as pa

# Keyed by name, because pyarrow 14 has no view types.
OFFSET_TYPES = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


def replace_view_types(data_type: pa.DataType) -> pa.DataType:
    """Return `data_type` with each view type in it, at any depth, replaced by its offset-based equivalent."""
    if pa.types.is_dictionary(data_type):
        return pa.dictionary(data_type.index_type, replace_view_types(data_type.value_type), data_type.ordered)
    if pa.types.is_struct(data_type):
        return pa.struct(map(_replace_field_type, data_type))
    if pa.types.is_map(data_type):
        key_field, item_field = map(_replace_field_type, (data_type.key_field, data_type.item_field))
        return pa.map_(key_field, item_field, data_type.keys_sorted)
    if pa.types.is_list(data_type):
        return pa.list_(_replace_field_type(data_type.value_field))
    if pa.types.is_large_list(data_type):
        return pa.large_list(_replace_field_type(data_type.value_field))
    if pa.types.is_fixed_size_list(data_type):
        return pa.list_(_replace_field_type(data_type.value_field), data_type.list_size)
    return OFFSET_TYPES.get(str(data_type), data_type)


def cast_from_views(table: pa.Table) -> pa.Table:
    """Return `table` without view types. Other columns are not copied."""
    for index, field in enumerate(table.schema):
        if (offset_field := _replace_field_type(field)).type != field.type:
            table = table.set_column(index, offset_field, table[index].cast(offset_field.type))
    return table


def cast_to_views(table: pa.Table, input_schema: pa.Schema) -> pa.Table:
    """Invert `cast_from_views` on a result whose first columns are those of `input_schema`."""
    for index, field in enumerate(input_schema):
        if field.type != table[index].type == replace_view_types(field.type):
            table = table.set_column(index, table.schema[index].with_type(field.type), table[index].cast(field.type))
    return table


def _replace_field_type(field: pa.Field) -> pa.Field:
    return field.with_type(replace_view_types(field.type))
