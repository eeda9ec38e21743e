"""One file per method, with its search space and its citation."""
