"""Counts what the hot loop of an AMD instance issues, from its assembly. It needs no GPU."""
