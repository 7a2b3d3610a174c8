"""Dense item vectors.

reading, embedding   from a file or an array; from purchases
exact, groups        their exact table; the same under `--same`
rescoring, threads   what those share with a search by FAISS
"""
