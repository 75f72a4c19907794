"""Small work, where the cost is Python and dispatch: views, tiny gathers, and a few writes into a large array."""

import itertools
import math
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stridex as xp
from benchmarks.harness import mutable_libraries, print_table, race

CALLS = 500
SIXTEEN = np.arange(16) * 3


def repeated(step: Callable[[int], Any], wait: Callable[[Any], Any] = jax.block_until_ready) -> Callable[[], Any]:
    """`step` of 0, 1, 2, ...: offsets and values may change on every call."""

    def job() -> None:
        for k in range(CALLS):
            result = step(k)
        wait(result)

    return job


def donating(update: Callable[..., jax.Array], x: jax.Array, arguments: Callable[[int], Any]) -> Callable[[], Any]:
    jitted = jax.jit(update, donate_argnums=0)

    def step(k: int) -> jax.Array:
        nonlocal x
        x = jitted(x, *arguments(k))
        return x

    return repeated(step)


def writing(x: xp.Array, key: Callable[[int], Any], value: Callable[[int], Any]) -> Callable[[], Any]:
    def step(k: int) -> xp.Array:
        x[key(k)] = value(k)
        return x

    return repeated(step, xp.Array.block_until_ready)


def views(device: jax.Device) -> None:
    libraries = mutable_libraries(device)
    arrays = {name: library.load(np.zeros((64, 64, 8), np.float32)) for name, library in libraries.items()}
    rows = []
    for text, key in (("x[3]", 3), ("x[2:9]", np.s_[2:9]), ("x[1:5, ::2, 3]", np.s_[1:5, ::2, 3])):
        jobs = {name: repeated(lambda _, x=x, key=key: x[key], id) for name, x in arrays.items()}
        times = race(jobs, 25, CALLS)
        ratio = times["stridex"] / times["PyTorch"] if "PyTorch" in times else None
        rows.append([f"`{text}`", *(seconds * 1e6 for seconds in times.values()), ratio])
    print_table("Basic views, in µs", ["view", *libraries, "time / PyTorch's"], rows)


SMALL_WORK = {
    "a + b": "a + b",
    "x[k, 4]": "x[k, 4]",
    "x[k, 4] = 1.0": "x[k, 4] = 1.0",
    "x[i]": "x[indices[k]]",
    "x[i] = 1.0": "x[indices[k]] = 1.0",
    "x.sum()": "x.sum()",
    "x[k, 1:] *= c": "x[k, 1:] *= 1.0 + k * 1e-9",
    "x[k, 2] * 2 + 1": "x[k, 2] * 2 + 1",
    "np.sum(x)": "np.sum(x)",
    "x.sum(0)": "x.sum(0)",
    "x[[1, 2]] = v": "x[[1, 2]] = v",
    "np.concatenate([a, b])": "np.concatenate([a, b])",
    "np.where(m, a, b)": "np.where(m, a, b)",
    "np.roll(x, 1)": "np.roll(x, 1)",
    "np.array([a, b])": "from_parts([a, b])",
    "np.linalg.norm(x)": "np.linalg.norm(x)",
}


def on_the_host(device: jax.Device) -> None:
    """Each statement in a loop of its own, with no call around it. An index holds 8 rows, and changes as `k` does."""
    libraries, rng = mutable_libraries(device), np.random.default_rng(0)
    for side in (8, 64):
        data, indices = rng.random((side, side), np.float32), rng.integers(side, size=(side, 8))
        rows, ratios = [], []
        for name, statement in SMALL_WORK.items():
            jobs, outcomes = {}, []
            for label, library in libraries.items():
                names = {key: library.load(data) for key in "abx"}
                names |= {"indices": list(map(library.load, indices)), "ks": [k % side for k in range(CALLS)]}
                names |= {"v": library.load(data[0]), "m": library.load(data > 0.5), "np": library.namespace}
                # `torch.tensor` refuses a list of matrices.
                names["from_parts"] = library.namespace.stack if label == "PyTorch" else library.namespace.array
                exec(f"def job():\n    for k in ks:\n        {statement}", names)
                jobs[label] = lambda names=names, wait=library.wait: (names["job"](), wait(names["x"]))
                result = names["x"] if "=" in statement else eval(statement, names | {"k": 1})
                outcomes.append((library, result))
            times = race(jobs, 25, CALLS)
            for library, result in outcomes:
                np.testing.assert_allclose(library.unload(result), np.asarray(outcomes[1][1]), rtol=1e-4)
            ratios.append(times["stridex"] / times["PyTorch"] if "PyTorch" in times else None)
            rows.append([f"`{name}`", *(seconds * 1e6 for seconds in times.values()), ratios[-1]])
        print_table(f"Small work on {side} x {side}, in µs", ["work", *libraries, "time / PyTorch's"], rows)
        if all(ratios):
            print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}; highest: {max(ratios):.2f}.")


def crossover() -> None:
    """The measurement behind the limits of the host: NumPy's time over a compiled call's, once that is compiled."""
    work: dict[str, Callable[[Any, Any], Any]] = {
        "x @ x": lambda _, x: x @ x,
        "x @ x[0]": lambda _, x: x @ x[0],
        "x < 0.5": lambda _, x: x < 0.5,
        "max": lambda ns, x: ns.max(x),
        "sort": lambda ns, x: ns.sort(x),
        "x + x": lambda _, x: x + x,
        "sum": lambda ns, x: ns.sum(x),
        "exp": lambda ns, x: ns.exp(x),
        "where": lambda ns, x: ns.where(x < 0.5, x, 0),
    }
    sizes, rows, rng = [2**n for n in range(14, 21, 2)], [], np.random.default_rng(0)
    for (name, step), dtype in itertools.product(work.items(), ("float32", "float64")):
        rows.append([f"`{name}`, {dtype}"])
        for size in sizes:
            with xp.always_compile():
                host = rng.random((math.isqrt(size),) * 2).astype(dtype)
                x = xp.asarray(host)
                jobs = {"host": partial(step, np, host), "XLA": lambda step=step, x=x: step(xp, x).block_until_ready()}
                times = race(jobs, 30)
            rows[-1].append(times["host"] / times["XLA"])
    print_table("NumPy's time over XLA's", ["work", *(f"2**{size.bit_length() - 1}" for size in sizes)], rows)


def calls() -> None:
    small, large = (64, 64), (4096, 4096)
    x, plain = xp.ones(small, dtype=xp.float32), jnp.ones(small, jnp.float32)
    index, plain_index = xp.asarray(SIXTEEN, dtype=xp.int32), jnp.asarray(SIXTEEN)
    gather, gather_at = jax.jit(lambda x, i: x[i]), jax.jit(lambda x, k, i: x[k, i])
    ready = xp.Array.block_until_ready
    pairs = {
        "`x[i]`, 16 rows": (repeated(lambda _: x[index], ready), repeated(lambda _: gather(plain, plain_index))),
        "`x[k, i]`, `k` changing": (
            repeated(lambda k: x[k % 64, index], ready),
            repeated(lambda k: gather_at(plain, k % 64, plain_index)),
        ),
        "`x[3, 4] = 1.0`": (
            writing(x, lambda _: (3, 4), lambda _: 1.0),
            donating(lambda x: x.at[3, 4].set(1.0), plain + 0, lambda _: ()),
        ),
        "`x[k, 4] = c`, both changing": (
            writing(x, lambda k: (k % 64, 4), float),
            donating(lambda x, k, c: x.at[k, 4].set(c), plain + 0, lambda k: (k % 64, float(k))),
        ),
        "`x[3, i] = 1.0`, 16 of 16M": (
            writing(xp.ones(large, dtype=xp.float32), lambda _: (3, index), lambda _: 1.0),
            donating(lambda x, i: x.at[3, i].set(1.0), jnp.ones(large, jnp.float32), lambda _: (plain_index,)),
        ),
        "`x[k, i] = c`, both changing": (
            writing(xp.ones(large, dtype=xp.float32), lambda k: (k, index), float),
            donating(
                lambda x, k, i, c: x.at[k, i].set(c), jnp.ones(large, jnp.float32), lambda k: (k, plain_index, float(k))
            ),
        ),
    }
    rows = []
    for name, (ours, bare) in pairs.items():
        times = race({"ours": ours, "bare": bare}, 15, CALLS)
        rows.append([name, times["ours"] * 1e6, times["bare"] * 1e6, times["ours"] / times["bare"]])
    print_table("Tiny operations, always compiled, in µs", ["work", "stridex", "bare jitted call", "ratio"], rows)


def sixteen_writes() -> None:
    index, values = xp.asarray(np.arange(16), dtype=xp.int32), xp.ones(16, dtype=xp.float32)
    through = {
        "the array": lambda x: x,
        "`x.T`": lambda x: x.T,
        "`x[::2, 1::3]`": lambda x: x[::2, 1::3],
        "`flip(x)`": xp.flip,
        "`reshape(x, (32, -1))`": lambda x: xp.reshape(x, (32, -1)),
    }
    rows = []
    for name, view in through.items():
        targets = {"16 kB": xp.ones((64, 64), dtype=xp.float32), "64 MB": xp.ones((4096, 4096), dtype=xp.float32)}
        jobs = {size: writing(view(x), lambda _: (index, index), lambda _: values) for size, x in targets.items()}
        times = race(jobs, 9, CALLS)
        rows.append([name, times["16 kB"] * 1e6, times["64 MB"] * 1e6, times["64 MB"] / times["16 kB"]])
    print_table("Writing 16 elements, always compiled, in µs", ["through", "into 16 kB", "into 64 MB", "ratio"], rows)


def run(device: jax.Device) -> None:
    views(device)
    on_the_host(device)
    crossover()
    with xp.always_compile():
        calls()
        sixteen_writes()
