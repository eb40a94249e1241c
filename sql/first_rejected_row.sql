-- csv_line quotes the file, so it is never selected. Spaces and delimiters alone are not a row.
SELECT line AS row_number, error_type
FROM reject_errors
WHERE NOT regexp_full_match(replace(csv_line, $1, ''), '\s*')
ORDER BY line
LIMIT 1
