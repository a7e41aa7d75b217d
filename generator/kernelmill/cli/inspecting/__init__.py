"""Commands that look into a built library, or at this machine."""
