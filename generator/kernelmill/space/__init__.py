"""A library config becomes instances and the order in which dispatch tries them."""
