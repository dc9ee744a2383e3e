"""Whether resampling helps (`evaluate`), and what it made (`report.describe`). Needs the extra `[report]`."""

from smote_enc_spark.extras import require_extra

require_extra("report", "Evaluation and reports need optional packages.")

from smote_enc_spark.evaluation.cross_validation import evaluate  # noqa: E402
from smote_enc_spark.evaluation.result import Evaluation  # noqa: E402

__all__ = ["Evaluation", "evaluate"]
