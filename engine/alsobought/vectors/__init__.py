"""Dense item vectors: reading them, their exact table, and making them from purchases."""
