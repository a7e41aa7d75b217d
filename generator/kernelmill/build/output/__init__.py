"""Checks, links and publishes the files of a built folder."""
