"""What scikit-learn and imbalanced-learn ask of a sampler, besides `fit_resample(X, y)`."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from smote_enc_spark.errors import InvalidParameterError, NotFittedError
from smote_enc_spark.neighbors.arrays import Array


class ScikitLearnSampler:
    takes_levels: ClassVar[bool] = True
    n_features_in_: int
    feature_names_in_: Array

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the columns of X, which resampling keeps."""
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError("get_feature_names_out requires a fit on X and y. Call fit_resample(X, y) first.")
        known = getattr(self, "feature_names_in_", None)
        if input_features is None:
            return np.array([f"x{at}" for at in range(self.n_features_in_)] if known is None else known, object)
        if known is not None and list(input_features) != list(known):
            raise InvalidParameterError("input_features is not equal to feature_names_in_. Leave it out.")
        if len(input_features) != self.n_features_in_:
            raise InvalidParameterError(
                f"input_features should have length equal to the {self.n_features_in_} columns of X."
            )
        return np.array(input_features, object)

    def __sklearn_tags__(self) -> Any:
        from imblearn.base import BaseSampler  # Only its Pipeline and its checks ask.

        tags = BaseSampler.__sklearn_tags__(self)
        tags.input_tags.allow_nan, tags.input_tags.string = True, self.takes_levels
        return tags

    def _describe_input(self, attributes: Mapping[str, Any]) -> None:
        for name in ("n_features_in_", "feature_names_in_"):
            vars(self).pop(name, None)
        vars(self).update(attributes)
