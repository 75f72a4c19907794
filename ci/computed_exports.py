"""For the API pages. Griffe reads the source for mkdocstrings, so it cannot see an `__all__` that is computed."""

import importlib

import griffe


class ComputedExports(griffe.Extension):
    def on_module_members(self, *, mod, **_):
        if "__all__" in mod.members:
            mod.exports = list(importlib.import_module(mod.path).__all__)
