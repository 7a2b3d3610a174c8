"""Jobs that are large for their machine.

budget, needs   the memory that a run may hold, and what its steps will take
parts           a table as ranges of rows that are finished one by one, and survive the run
cluster         those parts on Dask's workers, which get the job by `shipping` and run `worker`
"""
