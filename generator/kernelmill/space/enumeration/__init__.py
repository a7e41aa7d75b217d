"""Lists and counts the instances that a config lets in."""
