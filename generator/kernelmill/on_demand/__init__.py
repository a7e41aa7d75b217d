"""Builds the instances that a Python call needs, when it first needs them, and keeps them in the cache."""
