"""Every option, declared once: a dataclass field here is a Python keyword and a flag of the command.

This package imports nothing heavy, because `--help` is built from it.
"""
