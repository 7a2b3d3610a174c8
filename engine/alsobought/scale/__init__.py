"""Builds that outlast a run, or outgrow a process.

parts     a table as ranges of rows that are finished one by one, and survive the run
cluster   those parts on Dask's workers, which get the job by `shipping` and run `worker`
"""
