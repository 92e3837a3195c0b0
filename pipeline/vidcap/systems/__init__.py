"""`System`, which is whatever fills a row of the table, and a file for each kind."""
