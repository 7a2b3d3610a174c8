"""From a history to full lists.

voting        every purchase votes for the items in its list
sources       those lists, from a history; `stock` has them from a table
shelf         offers of items fill a customer's list, within what the shop allows
ranking       a learnt ranker's offer, if the recipe has one
listing       the order of the offers
naming        numbers become ids and names
recommender   what users hold
"""
