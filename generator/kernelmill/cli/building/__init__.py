"""Commands that lead from a library config to a built library."""
