SELECT * FROM read_parquet(getvariable('path'), hive_partitioning = false)
