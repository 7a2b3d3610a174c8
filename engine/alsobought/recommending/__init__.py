"""Lists for customers, on top of the engine. Nothing that builds a table imports this.

Each line imports only from those above it.

    history, recipe, runner   who bought what and when; the settings; the back end that runs their jobs
    resources                 that back end, with the memory budget
    serving/                  from those to full lists
    judging/                  `evaluate` and `tune`, which hold such lists against later purchases
    reporting/                a table and its evaluation as one page
"""
