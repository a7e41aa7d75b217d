"""Finds a target's compiler, runs it, and reads what it wrote."""
