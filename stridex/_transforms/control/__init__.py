"""Loops and branches whose bodies write to the arrays around them. See docs/architecture-jit.md."""
