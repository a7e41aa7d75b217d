"""Turns profile CSVs into reports and tuning tables."""
