"""Variants choose which rows become bases. To add one, write a subclass and list it here."""

from smote_enc_spark.method.variants.adasyn import Adasyn
from smote_enc_spark.method.variants.base import Variant as Variant
from smote_enc_spark.method.variants.borderline import Borderline
from smote_enc_spark.method.variants.deterministic import Deterministic
from smote_enc_spark.method.variants.svm import Svm

VARIANTS: dict[str, Variant] = {
    "regular": Variant(),
    "borderline": Borderline(),
    "adasyn": Adasyn(),
    "svm": Svm(),
    "deterministic": Deterministic(),
}
