"""The variant, generator, nominal rule and cleaning that a sampler's parameters name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from smote_enc_spark.method.cleanings import CLEANINGS, Cleaning
from smote_enc_spark.method.generators import GENERATORS, NOMINAL_RULES
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.synthesis import Synthesis
from smote_enc_spark.method.variants import VARIANTS, Variant

BATCH_BYTES = 8 << 20


@dataclass(frozen=True)
class Parts:
    parameters: Mapping[str, Any]

    @property
    def variant(self) -> Variant:
        return VARIANTS[self.parameters["variant"]]

    @property
    def cleaning(self) -> Cleaning | None:
        return CLEANINGS[self.parameters["cleaning"]]

    @property
    def seed(self) -> int:
        return int(self.parameters["random_state"]) if self.variant.draws_gaps else 0

    def synthesis(self, model: Model, base_counts: Mapping[int, int]) -> Synthesis:
        """A class in which the variant found no base is treated as by the regular one."""
        variants = {cls: self.variant if base_counts.get(cls) else Variant() for cls in model.amounts.added}
        return Synthesis(
            continuous=tuple(feature.slot for feature in model.roles.continuous),
            nominal={feature.slot: feature.hash_slot for feature in model.roles.nominal},
            partner_rules={cls: variant.choose_partners for cls, variant in variants.items()},
            generator=GENERATORS[self.parameters["generator"]][self.parameters["gap"]],
            nominal_rule=NOMINAL_RULES[self.parameters["nominal_rule"]],
            observed=model.observed if self.parameters["rounding"] == "observed" else {},
            batch_rows=max(1, BATCH_BYTES // max(spec.long_row_bytes + 8 * spec.k for spec in model.search.own)),
        )
