"""Runs the compiles through SCons, on this machine or a cluster."""
