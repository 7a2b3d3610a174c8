"""The memory that a run may hold (`budget`), and what its steps will take (`needs`)."""
