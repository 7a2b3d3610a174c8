"""Which rows count, and how those become a canonical sparse matrix."""
