"""Looking at a table, and proposing a policy for it."""
