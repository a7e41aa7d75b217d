"""Instances and blueprints become C++ files, and dispatch order becomes a binary table."""
