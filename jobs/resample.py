"""`smote-enc resample` for spark-submit: spark-submit jobs/resample.py --config conf/example.yaml"""

import sys

from smote_enc_spark.cli import main

if __name__ == "__main__":
    main(["resample", *sys.argv[1:]])
