"""What a library config says, and how it is read."""
