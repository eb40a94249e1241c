"""Other ways to protect a table, and the judge that they share with hideflow."""
