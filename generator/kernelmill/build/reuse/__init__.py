"""Decides what need not be done again: the object cache, and the check that nothing changed."""
