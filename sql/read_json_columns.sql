-- Each value stays JSON text. It fails on a line that has a key which the first line lacks.
SELECT *
FROM read_json(
    getvariable('path'), format = 'newline_delimited', records = true, maximum_depth = 1,
    sample_size = 1, map_inference_threshold = -1, hive_partitioning = false
)
