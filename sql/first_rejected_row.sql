-- csv_line quotes the file, so it is never selected. A line of spaces alone is not a row.
SELECT line - 1 AS row_number, error_type
FROM reject_errors
WHERE NOT regexp_full_match(csv_line, '\s*')
ORDER BY line
LIMIT 1
