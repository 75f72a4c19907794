"""A function that does not compile whole runs as Python, and its loops and calls are compiled one by one."""
