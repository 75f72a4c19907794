"""The front end: Python's own loops and branches, put onto the primitives of `control`."""
