"""Random numbers. Each element is a function of a key and of its own position, so padding changes none."""
