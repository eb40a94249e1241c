-- Nothing can be written, dates have one form, and a table that is left alone keeps its order.
SELECT
    set_config('default_transaction_read_only', 'on', false),
    set_config('transaction_read_only', 'on', false),
    set_config('TimeZone', 'UTC', false),
    set_config('DateStyle', 'ISO', false),
    set_config('client_encoding', 'UTF8', false),
    set_config('client_min_messages', 'error', false),
    set_config('synchronize_seqscans', 'off', false),
    set_config('max_parallel_workers_per_gather', '0', false)
