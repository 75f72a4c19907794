site_name: stridex
nav:
  - Start: index.md
  - Running a script: runner.md
  - Compiling plain NumPy: plain-numpy.md
  - Coming from NumPy: from-numpy.md
  - Indexing: indexing.md
  - What runs where: executors.md
  - Using stridex with JAX: jax.md
  - Run-time lengths: lengths.md
  - stridex.jit: jit.md
  - Loops and branches: loops.md
  - Random numbers: random.md
  - NumPy and libraries: numpy-and-libraries.md
  - Devices and sharding: devices.md
  - Differences from NumPy: differences.md
  - Limits and faults: limits.md
  - Conformance: conformance.md
  - Performance: performance.md
  - Architecture: architecture.md
  - Architecture of stridex.jit: architecture-jit.md
  - Architecture of the runner: architecture-runner.md
  - Testing: testing.md
  - API reference: api.md
theme:
  name: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [ci/computed_exports.py]
            show_source: false
            show_root_toc_entry: false
            show_bases: false
            docstring_style: null
markdown_extensions:
  - tables
  - pymdownx.superfences
