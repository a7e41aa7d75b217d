"""Writes the small working project that a user's own operator starts from."""
