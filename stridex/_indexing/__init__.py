"""What a key means, from shapes and dtypes alone. See docs/architecture.md."""
