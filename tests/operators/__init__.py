"""A package, so that `python -m pytest` finds it and not the operators/ folder of the repository."""
