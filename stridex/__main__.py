"""`python -m stridex script.py`."""

import sys

import stridex

if __name__ == "__main__":
    _path, sys.path[:] = sys.path[:], sys.path[1:] + sys.path[:1]  # the user's files may have the names of Python's
    from stridex._runner.command import main

    sys.path[:] = _path
    if not hasattr(stridex, "Array"):  # it was left empty, so whoever needs it must import it anew
        del sys.modules["stridex"]
    main(stridex.__version__)
