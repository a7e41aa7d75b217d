"""Tuning tables and traces: what was measured or called, applied to the next build."""
