"""Commands for those who write an operator."""
