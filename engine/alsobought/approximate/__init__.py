"""Approximate lists with exact scores: FAISS proposes, integers rescore, and samples tune and measure.

searching    the steps in order; start here
spaces       what a search needs of a job, and that for dense vectors
sketching    the same for purchases
index        FAISS, on the CPU or a GPU
recall       the measure of a list
verifying    what `verify` expects of such a table
"""
