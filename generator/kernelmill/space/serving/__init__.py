"""Which instance serves which call: dispatch order, coverage and the smallest set."""
