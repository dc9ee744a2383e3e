"""Cleanings remove rows afterwards. To add one, write a subclass and list it here."""

from smote_enc_spark.method.cleanings.base import Cleaning as Cleaning
from smote_enc_spark.method.cleanings.rules import EditedNeighbors, TomekLinks

CLEANINGS: dict[str | None, Cleaning | None] = {None: None, "enn": EditedNeighbors(), "tomek": TomekLinks()}
