"""The seventh stage: turns profile CSVs into reports and tuning tables."""
