"""Errors of single text columns, combined so that one run reports all of them."""

from collections import defaultdict

from smote_enc_spark.errors import InvalidInputError

KEEP_AS_TEXT = "To keep a column as text, name it in --categorical-features or --passthrough-cols."


class ColumnTypeError(InvalidInputError):
    """The cells of one column do not determine a type."""

    def __init__(self, fault: str, remedy: str, can_stay_text: bool = True) -> None:
        super().__init__(f"{fault} {remedy}")
        self.fault, self.remedy, self.can_stay_text = fault, remedy, can_stay_text


def combine_column_errors(errors: list[ColumnTypeError]) -> InvalidInputError:
    """Return one error with every fault, and each distinct remedy once."""
    faults_by_remedy = defaultdict(list)
    for error in errors:
        faults_by_remedy[error.remedy].append(error.fault)
    sentences = [sentence for remedy, faults in faults_by_remedy.items() for sentence in (*faults, remedy)]
    if any(error.can_stay_text for error in errors):
        sentences.append(KEEP_AS_TEXT)
    return InvalidInputError(" ".join(sentences))
