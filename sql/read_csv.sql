-- Nothing is guessed: DuckDB's sniffer changes values and drops rows.
SELECT nullif(trim(COLUMNS(*)), '')
FROM read_csv(
    $path, columns = $columns, delim = $delimiter, quote = '"', escape = '"', header = true,
    auto_detect = false, strict_mode = true, store_rejects = true, hive_partitioning = false
)
WHERE trim(concat(*COLUMNS(*))) <> ''
