"""Lists for customers, on top of the engine. Nothing that builds a table imports this.

history, splitting      who bought what and when, and which part is kept back as a test
recipe, sources         the settings, and the item-to-item lists through which purchases vote
choosing, ranking       votes become full lists, by way of a learnt ranker if the recipe has one
recommender             what users hold
baselines, metrics      what `evaluating` and `tuning` compare and measure
reporting               a table and its evaluation as one page
"""
