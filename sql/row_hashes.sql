-- Hashed twice, so that a sum of these changes when two rows swap a cell.
SELECT hash(hash(*COLUMNS(*))) AS hashed FROM cells
