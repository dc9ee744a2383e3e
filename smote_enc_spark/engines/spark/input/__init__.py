"""Pins an input DataFrame, so that every pass and every action on the result reads the same rows or fails."""

from smote_enc_spark.engines.spark.input.checkpoint import checkpoint_input
from smote_enc_spark.engines.spark.input.determinism import mark_deterministic
from smote_enc_spark.engines.spark.input.pinning import PinnedInput, pin_input, trust_caches

__all__ = ["PinnedInput", "checkpoint_input", "mark_deterministic", "pin_input", "trust_caches"]
