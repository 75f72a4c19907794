"""Lengths that are known only at run time: traced ones, and eager ones that must not cost a compilation each."""
