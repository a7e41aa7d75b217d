"""Commands that run a library, and those that read what was measured."""
