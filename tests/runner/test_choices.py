"""What the runner compiles with no option set, what it reports, and what it leaves for the next run."""

import re

import pytest
from running import python, runner, write

# Python would take a minute or so over this.
COUNTING = """
import numpy as np

def main():
    x, total = np.zeros(8), 0
    for step in range(20_000_000):
        more = x + 1
        x[:] = more
        total += step % 3
        if step % 5_000_000 == 0:
            print(step, x[0])
    print(x.sum(), total)

main()
"""
COUNTED = "".join(f"{n} {n + 1.0}\n" for n in range(0, 20_000_000, 5_000_000)) + "160000000.0 19999999\n"


def test_a_long_loop_is_entered_in_mid_run_and_the_next_run_finds_its_program(tmp_path):
    write(tmp_path, {"script.py": COUNTING})
    cache = tmp_path.with_name(f"{tmp_path.name}-cache") / "stridex"
    found, report = runner(tmp_path, "script.py")
    assert found == (0, COUNTED, "")
    assert re.search(r"script.py:5: the `for` loop in `main`\n    compiled: .* a pass before, and .* after", report)
    assert "at script.py:10: it calls `print`" in report
    programs = {file: file.read_bytes() for file in cache.glob("*main*")}
    assert programs

    assert runner(tmp_path, "script.py")[0] == found
    assert {file: file.read_bytes() for file in cache.glob("*main*")} == programs

    for file, content in programs.items():
        file.write_bytes(content[: len(content) // 2])
    assert runner(tmp_path, "script.py")[0] == found


def test_a_cache_that_cannot_be_made_costs_only_time(tmp_path):
    write(tmp_path, {"script.py": COUNTING, "file": ""})
    assert runner(tmp_path, "script.py", XDG_CACHE_HOME=str(tmp_path / "file"))[0] == (0, COUNTED, "")


def test_install_watches_what_is_imported_afterwards(tmp_path):
    write(
        tmp_path,
        {"counting.py": COUNTING, "script.py": "import stridex\nstridex.install(report=True)\nimport counting"},
    )
    found = python(tmp_path, "script.py")
    assert found.output == COUNTED
    assert "counting.py:5: the `for` loop in `main`\n    compiled" in found.errors
    assert not (tmp_path / "__pycache__").exists()


def test_a_method_that_a_library_calls_back_is_compiled_up_to_its_effect(tmp_path):
    source = """
    import functools, io
    import numpy as np

    class Board:
        def __init__(self):
            self.cells, self.log = np.zeros(2000, int), io.StringIO()

        def update(self, _, frame):
            for i in range(len(self.cells)):
                self.cells[i] = (self.cells[i] + i + 1) % 1000
            self.log.write(".")

    board = Board()
    functools.reduce(board.update, range(20_001))
    print(board.cells.max(), board.log.tell())
    """
    write(tmp_path, {"script.py": source})
    found, report = runner(tmp_path, "script.py")
    assert found == (0, "0 20000\n", "")
    assert re.search(r"`Board.update`\n    in Python .* script.py:11: it calls `StringIO.write`.* Move it out", report)
    assert "script.py:9: the `for` loop in `Board.update`\n    compiled" in report


# Each runs until the clock says so, which also keeps its outer loop in Python.
BACK_IN_PYTHON = {
    "slower": ("x[:300] += np.random.poisson(3.0)\n        x[0] = np.random.geometric(0.5) + x[1] * 2", "NumPy is as"),
    "exits": ("x[0] += i * 2\n        if i % 3 == 0:\n            repr(x[0]); time.time()", "take over too often"),
}


@pytest.mark.parametrize("name", BACK_IN_PYTHON)
def test_what_proves_slower_goes_back_to_python(tmp_path, name):
    body, reason = BACK_IN_PYTHON[name]
    source = f"""
import time
import numpy as np
def work(x):
    for i in range(300):
        {body}
    time.time()
x, start = np.zeros(300), time.process_time()
while time.process_time() - start < 7:
    work(x)
"""
    write(tmp_path, {"script.py": source})
    found, report = runner(tmp_path, "--threshold", "0.2", "script.py")
    assert found.status == 0
    assert re.search(f"script.py:4: the `for` loop in `work`\n    back in Python: .*{reason}", report), report
