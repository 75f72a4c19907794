"""`python -m stridex script.py`."""

import sys

import stridex
from stridex._runner.command import main

if __name__ == "__main__":
    if not hasattr(stridex, "Array"):  # it was left empty, so whoever needs it must import it anew
        del sys.modules["stridex"]
    main(stridex.__version__)
