"""`pyspark.ml` vector columns. That package is imported only for a table that has one."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.sql import backticked


def is_vector(field: T.StructField) -> bool:
    kind = type(field.dataType)
    return (kind.__module__, kind.__name__) == ("pyspark.ml.linalg", "VectorUDT")


def to_array(column: str) -> Column:
    from pyspark.ml.functions import vector_to_array

    return F.when(F.col(column).isNotNull(), vector_to_array(F.col(column)))


def from_elements(slots: list[str]) -> Column:
    """A dense vector, or null where every element is null, as it is for a base without a vector."""
    from pyspark.ml.functions import array_to_vector

    elements = F.expr(f"array({', '.join(slots)})")
    filled = F.transform(elements, lambda element: F.coalesce(element, F.lit(float("nan"))))
    return F.when(F.exists(elements, lambda element: element.isNotNull()), array_to_vector(filled))


def sizes(df: DataFrame, column: int) -> tuple[int, int]:
    """Of the shortest and the longest vector. The rows are read only if the column's metadata does not tell."""
    field = df.schema[column]
    if known := field.metadata.get("ml_attr", {}).get("num_attrs"):
        return known, known
    size = F.size(to_array(name := backticked(field.name)))
    shortest, longest = df.where(F.col(name).isNotNull()).select(F.min(size), F.max(size)).collect()[0]
    return shortest or 0, longest or 0
