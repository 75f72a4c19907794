"""One table sharded over two processes on this machine. Run it with no arguments: it starts both."""

import socket
import subprocess
import sys

import jax
import numpy as np

import stridex as xp


def work(process, port):
    address = f"127.0.0.1:{port}"
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_compilation_cache", False)  # see docs/devices.md
    jax.distributed.initialize(
        address,
        num_processes=2,
        process_id=process,
        coordinator_bind_address=address,  # the default is every interface
        cluster_detection_method="deactivate",
    )
    mesh = jax.make_mesh((jax.device_count(),), ("rows",))
    expected = np.arange(32, dtype=np.float32).reshape(8, 4)
    table = xp.asarray(expected, device=jax.NamedSharding(mesh, jax.P("rows")))

    for x in (table, expected):  # every process runs the same lines
        x[[1, 6]] = x[[6, 1]]
        x[x % 5 == 0] = -1
        x[x > 28] *= 2

    assert not table.to_jax().is_fully_addressable
    np.testing.assert_array_equal(table[table > 20], expected[expected > 20])
    np.testing.assert_array_equal(table, expected)
    print(f"process {process}: row 1 is {table[1]}")
    jax.distributed.shutdown()


def main():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    workers = [subprocess.Popen([sys.executable, __file__, str(process), str(port)]) for process in range(2)]
    try:
        return max(abs(worker.wait(timeout=240)) for worker in workers)
    finally:
        for worker in workers:
            worker.kill()


if __name__ == "__main__":
    sys.exit(work(*map(int, sys.argv[1:])) if sys.argv[1:] else main())
