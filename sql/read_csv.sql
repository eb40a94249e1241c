-- Nothing is guessed: DuckDB's sniffer changes values and drops rows. No cell is read as null,
-- because DuckDB lets a row have extra null cells, which would hide an unquoted delimiter.
SELECT *
FROM read_csv(
    getvariable('path'), columns = getvariable('columns'), delim = getvariable('delimiter'),
    quote = '"', escape = '"', header = false,
    nullstr = chr(0), auto_detect = false, strict_mode = true, store_rejects = true,
    hive_partitioning = false
)
