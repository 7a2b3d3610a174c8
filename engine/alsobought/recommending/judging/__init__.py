"""Lists that are made from the past, held against the future.

metrics, splitting       how good a list is; which purchases are kept back as the test
baselines                what a shop could do without us
evaluating, evaluation   `evaluate`, and its result
subject                  which table that result is about
regression, tuning       a ranker's weights; `tune`
"""
