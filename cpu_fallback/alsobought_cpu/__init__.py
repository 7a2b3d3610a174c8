"""The CPU back ends: `reference` is the plain one, and `tuned` the fast one."""
