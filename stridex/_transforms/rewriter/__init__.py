"""The front end of `control_flow=True`: Python's own loops and branches, put onto the primitives of `control`."""
