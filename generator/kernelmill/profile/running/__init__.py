"""Runs instances in child processes, on the devices of this machine or of a cluster."""
