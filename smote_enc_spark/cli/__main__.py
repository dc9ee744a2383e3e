from smote_enc_spark.cli import main

main()
