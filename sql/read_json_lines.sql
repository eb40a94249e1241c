-- Each value stays JSON text, so no type is guessed. A line that is not an object gives null.
SELECT record
FROM read_json(
    getvariable('path'), format = 'newline_delimited', records = false, ignore_errors = true,
    columns = {record: 'MAP(VARCHAR, JSON)'}, hive_partitioning = false
)
