"""`%load_ext stridex` in a real kernel."""

import sys

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec
from running import environment


@pytest.fixture
def kernel(tmp_path):
    manager = KernelManager(ip="127.0.0.1", connection_file=str(tmp_path / "kernel.json"))
    manager._kernel_spec = KernelSpec(argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"])
    manager.start_kernel(cwd=tmp_path, env=environment(tmp_path, IPYTHONDIR=str(tmp_path / "ipython")))
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(timeout=120)

    def run(cell, interrupt_at=None):
        shown = []

        def note(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain") or content.get("ename", ""))
            if shown[-1] == interrupt_at:
                manager.interrupt_kernel()

        client.execute_interactive(cell, output_hook=note, timeout=90)
        return "".join(shown)

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_cells_are_compiled_and_keep_their_variables(kernel):
    assert kernel("import numpy as np\ndef ahead():\n    return more[0]") == ""
    assert kernel("%load_ext stridex") == ""
    assert kernel("def half(x):\n    return x / 2\nx, total = np.zeros(8), 0") == ""
    cell = """
for step in range(20_000_000):
    more = x + 1
    x[:] = more
    total += half(ahead())
float(total), step"""
    assert kernel(cell) == f"({20_000_000 * 20_000_001 / 4}, 19999999)"
    assert "the `for` loop\n    compiled" in kernel("%stridex_report")

    cell = """
n = 0
while True:
    x += 1
    seen = x[0]
    n += 1
    if n == 5_000_000:
        print(end="far", flush=True)"""
    assert kernel(cell, interrupt_at="far") == "farKeyboardInterrupt"
    assert kernel("bool(0 <= seen - 20_000_000 - n <= 1), bool(0 <= x[0] - seen <= 1)") == "(True, True)"
    assert "the `while` loop\n    compiled" in kernel("%stridex_report")

    assert kernel("%%time\nfor i in range(9):\n    total += i").startswith("CPU times")
    assert kernel("%unload_ext stridex\nfor i in range(9):\n    total += x[i]") == "IndexError"
