-- The same file gives the same snapshot on every machine, and prints nothing.
SET TimeZone = 'UTC';
SET preserve_insertion_order = true;
SET enable_progress_bar = false;
