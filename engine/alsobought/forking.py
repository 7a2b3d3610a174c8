"""Letting a forked process use a table that another thread of its parent was reading.

In Python 3.11, each `cached_property` has one lock for all instances. A child inherits it as it was at the
fork, and the thread that would release it is not there. Later versions of Python have no such lock.
"""

import os
import sys
from functools import cached_property
from threading import RLock


def renew_locks_on_fork() -> None:
    """From now on, give each forked child fresh locks for the cached properties of our classes."""
    if sys.version_info < (3, 12) and hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_renew_locks)


def _renew_locks() -> None:
    modules = [module for name, module in sys.modules.items() if name.startswith("alsobought") and module]
    classes = {each for module in modules for each in vars(module).values() if isinstance(each, type)}
    for member in (member for each in classes for member in vars(each).values()):
        if isinstance(member, cached_property):
            vars(member)["lock"] = RLock()
