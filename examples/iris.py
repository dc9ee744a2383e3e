"""The iris exercise: drop 45 of the 50 virginica flowers, restore them with SMOTE-ENC, and draw the result.

    python examples/iris.py [picture.png]

Needs the extras [spark] and [report]. The data is Fisher's, as scikit-learn ships it.
"""

import os
import sys

from pyspark.sql import SparkSession
from sklearn.datasets import load_iris

from smote_enc_spark import SMOTEENC
from smote_enc_spark.evaluation.report import describe
from smote_enc_spark.reports.charts import embedding_figure


def restore_virginica(spark: SparkSession, picture: str) -> SMOTEENC:
    iris = load_iris()
    flowers = [
        (*sizes, str(iris.target_names[kind])) for sizes, kind in zip(iris.data.tolist(), iris.target, strict=True)
    ]
    skewed = spark.createDataFrame(flowers[:105], [*iris.feature_names, "species"])  # virginica comes last

    sampler = SMOTEENC(label_col="species")
    balanced = sampler.fit_resample(skewed)

    embedding_figure(describe(sampler, skewed, balanced).points).savefig(picture, dpi=100)
    return sampler


if __name__ == "__main__":
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    session = SparkSession.builder.master("local[2]").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    path = sys.argv[1] if len(sys.argv) > 1 else "iris.png"
    print(restore_virginica(session, path).summary_)
    print(f"The picture is in {path}")
