"""How time and memory grow with the job, and shrink with threads and workers."""
