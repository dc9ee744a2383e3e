"""Which logical plans return the same rows in every query, given unchanged sources.

Spark plans a DataFrame again inside each query that reads it. The query's columns and other branches change the
partitions, and with them the rows that a sample, a limit or `first` selects.
"""

from pyspark.sql import DataFrame

# Logical operators whose rows do not depend on the partitioning or order of their children. Any other operator may.
DETERMINISTIC_OPERATORS = frozenset(
    {
        *("Project", "Filter", "Generate", "Join", "Union", "Sort"),
        *("Repartition", "RepartitionByExpression", "RebalancePartitions", "ResolvedHint"),
        *("SubqueryAlias", "View", "WithCTE", "CTERelationDef", "CTERelationRef"),
        *("Range", "LocalRelation", "OneRowRelation"),
    }
)
DETERMINISTIC_ALIAS = "_smote_enc_deterministic"


class UnpinnablePlanError(Exception):
    """The plan is nondeterministic, or has a source that cannot be pinned. The message names the cause."""


def mark_deterministic(df: DataFrame) -> DataFrame:
    """Declare that `df` returns the same rows in every query while its files are unchanged.

    The mark is an alias in the logical plan, so DataFrames derived from the result keep it.
    """
    return df.alias(DETERMINISTIC_ALIAS)
