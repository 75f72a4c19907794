"""Rewriting a whole program for XLA's CPU compiler, once no transform can be applied to it any more."""
