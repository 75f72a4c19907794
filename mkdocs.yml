site_name: stridex
nav:
  - Start: index.md
  - Indexing: indexing.md
  - Using stridex with JAX: jax.md
  - stridex.jit: jit.md
  - NumPy and libraries: numpy-and-libraries.md
  - Devices and sharding: devices.md
  - Differences from NumPy: differences.md
  - Limits and faults: limits.md
  - Conformance: conformance.md
  - Performance: performance.md
  - Architecture: architecture.md
  - API reference: api.md
theme:
  name: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_root_toc_entry: false
            show_bases: false
            docstring_style: null
markdown_extensions:
  - tables
  - pymdownx.superfences
