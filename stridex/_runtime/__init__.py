"""The mutable state: storages, the kernel cache, and which trace and device each array belongs to."""
