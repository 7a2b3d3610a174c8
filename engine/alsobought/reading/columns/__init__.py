"""Batches become one small number a row and role, which waits in memory or in a file."""
