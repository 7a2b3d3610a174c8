"""Every command and public call, each beside what a user would otherwise write."""
