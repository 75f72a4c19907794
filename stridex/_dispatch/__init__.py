"""The way in for every eager call: from its signature to a cached plan, and from that to NumPy.

    signature (operation, dtypes, shapes, options) -> plan, cached -> host

A plan is made by the layers below, which alone define what a call means; this layer only remembers it. A call that
has none, because it is traced, large, on a device or at fault, goes on to those layers as it is.

Readers take no lock. They look at each storage's stamp before and after, and start again below if it has changed.
"""
