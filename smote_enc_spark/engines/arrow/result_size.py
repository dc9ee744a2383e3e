"""Rejects a result that cannot fit in memory, before its rows are generated."""

import pyarrow as pa

from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.engines.arrow.system_limits import get_swap_bytes, machine_bytes
from smote_enc_spark.errors import ResourceLimitError
from smote_enc_spark.method.model import Model


class InMemoryTable(Pieces):
    """An input whose result is collected in memory. The result of any other `Pieces` is streamed."""


def check_result_fits_memory(table: Pieces, model: Model) -> None:
    """Raise `ResourceLimitError` if a lower bound on the size of the synthetic rows exceeds memory plus swap."""
    if not isinstance(table, InMemoryTable):
        return
    null_columns = {*model.roles.positions("id"), *model.roles.positions("lineage")}
    row_bits = sum(_get_min_bit_width(field.type) for i, field in enumerate(table.schema) if i not in null_columns)
    row_count = sum(model.amounts.added.values())
    if (min_bytes := row_count * row_bits // 8) > (available_bytes := machine_bytes() + get_swap_bytes()):
        raise ResourceLimitError(
            f"sampling_strategy adds {row_count:,} rows, which require at least {min_bytes / 2**30:,.1f} GB of memory, "
            f"and {available_bytes / 2**30:,.1f} GB is available. Reduce sampling_strategy, or write the result to "
            "files with Spark or `smote-enc resample`."
        )


def _get_min_bit_width(data_type: pa.DataType) -> int:
    if data_type in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        return 32  # the offset alone
    return int(data_type.bit_width) if pa.types.is_primitive(data_type) or pa.types.is_dictionary(data_type) else 0
