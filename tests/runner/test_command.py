"""`python -m stridex` does what `python` does."""

import signal
import subprocess
import sys
import zipfile

import pytest
from running import EAGER, agree, environment, python, runner, write

import stridex

LOOP = """
import numpy as np

def relax(x, count):
    for i in range(count):
        x[1:] = (x[1:] + x[:-1]) % 7
    return x
"""
SELF = """
import sys
print(sys.argv, sys.path[0], __name__, sys.modules["__main__"].__dict__ is globals(), __spec__ and __spec__.name)
print(sorted(globals()), globals().get("__file__"), __package__, __doc__, sys.stdin.read())
"""


@pytest.mark.parametrize(
    "words",
    [
        ("sub folder/scrípt.py", "-m", "--report", "", "a b"),
        ("./link.py", "--help"),
        ("-m", "package.module", "-c", "x"),
        ("-mpackage", "y"),
        ("package", "z"),
        ("bundle.zip",),
        ("-c", SELF, "--version"),
        ("--", "link.py"),
    ],
    ids=lambda words: words[0],
)
def test_how_a_program_sees_itself(tmp_path, words):
    write(tmp_path, dict.fromkeys(["sub folder/scrípt.py", "package/module.py", "package/__main__.py"], SELF))
    (tmp_path / "link.py").symlink_to("sub folder/scrípt.py")
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w") as bundle:
        bundle.writestr("__main__.py", SELF)
    found, _ = agree(tmp_path, *words, stdin="typed")
    assert found.status == 0
    assert "typed" in found.output


def test_a_program_on_stdin(tmp_path):
    assert agree(tmp_path, "-", "x", stdin=SELF)[0].status == 0


ENDINGS = {
    "a status": ("import sys; sys.exit(3)", 3),
    "a message": ("raise SystemExit('no input')", 1),
    "an error": ("def f(x):\n    for i in range(9):\n        x += 1 / (4 - i) * x\nf(1)", 1),
    "a chain of errors": ("try:\n    1 / 0\nexcept Exception as error:\n    raise KeyError(1) from error", 1),
    "no iterable": ("x = 1\nfor i in x:\n    x += i", 1),
    "bad syntax": ("x = (1,\ny = 2", 1),
    "a warning about syntax": ("for i in range(9):\n    print(i is 1, i + 1)", 0),
    "bad syntax in a module": ("import broken", 1),
    "an error in a module": ("import failing", 1),
    "a hook of its own": ("import sys, traceback\nsys.excepthook = traceback.print_exception\n[][0]", 1),
    "an interrupt": ("raise KeyboardInterrupt", -signal.SIGINT),
    "atexit and a thread": (
        "import atexit, threading\natexit.register(print, 2)\nthreading.Timer(0.1, print).start()",
        0,
    ),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_how_a_program_ends(tmp_path, name):
    source, status = ENDINGS[name]
    write(tmp_path, {"script.py": source, "broken.py": "def f(:", "failing.py": "for i in range(9):\n    1 / (i - 1)"})
    assert agree(tmp_path, "script.py")[0].status == status


@pytest.mark.parametrize("words", [("missing.py",), ("-m", "missing"), ("-m", "folder"), ("folder",)], ids=" ".join)
def test_what_is_missing_gets_pythons_own_message(tmp_path, words):
    write(tmp_path, {"folder/__init__.py": ""})
    assert agree(tmp_path, *words)[0].status


SAVED = {
    "a byte order mark": "\ufefftext = 'é'\nfor i in range(5):\n    text += text[i]\nprint(ascii(text))".encode(),
    "Windows": b"x = 0\r\nfor i in range(5):\r\n\tx += i\r\nprint(x)",
    "Latin-1": "# coding: latin-1\nprint(ascii('é'))\n".encode("latin-1"),
    "nothing": b"",
}


@pytest.mark.parametrize("name", SAVED)
def test_a_script_as_people_save_it(tmp_path, name):
    write(tmp_path, {"script.py": SAVED[name]})
    assert agree(tmp_path, "script.py")[0].status == 0


@pytest.mark.parametrize("content", ["print('é')".encode("latin-1"), "print(1)".encode("utf-16")])
def test_a_script_that_python_cannot_read(tmp_path, content):
    write(tmp_path, {"script.py": content})
    found, _ = runner(tmp_path, "script.py")
    assert found.status == 1
    assert "SyntaxError" in found.errors


def test_help_and_version(tmp_path):
    assert python(tmp_path, "-m", "stridex", "--version").output == f"stridex {stridex.__version__}\n"
    assert all(word in python(tmp_path, "-m", "stridex", "--help").output for word in ("--report", "--device", "-m"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "name a script"),
        (("-m",), "-m needs an argument"),
        (("--fast", "script.py"), "--fast"),
        (("--threshold", "soon", "script.py"), "expected a number of seconds"),
        (("--device", "gpu", "script.py"), "there is no device 'gpu'; JAX finds cpu:0"),
    ],
)
def test_a_bad_command_runs_nothing(tmp_path, words, message):
    write(tmp_path, {"script.py": "print('ran')"})
    found = python(tmp_path, "-m", "stridex", *words)
    assert (found.status, found.output) == (2, "")
    assert message in found.errors


def test_a_short_run_imports_neither_jax_nor_numpy(tmp_path):
    source = "import sys, threading\nprint({'jax', 'numpy'} & sys.modules.keys(), threading.active_count())"
    write(tmp_path, {"script.py": source})
    assert agree(tmp_path, "script.py")[0].output == "set() 1\n"


def test_a_script_may_use_stridex_and_jax_itself(tmp_path):
    source = """
    import jax, numpy as np, stridex

    def total(x):
        s = 0
        for i in range(len(x)):
            s = s + x[i] * 2
        return s

    def in_jax(x):
        for i in range(5):
            x = x + jax.numpy.ones(2) / 3
        return x

    jitted = stridex.jit(total, strict=True)
    print(jitted(stridex.arange(9.0)), [loop.rolled for loop in jitted.loops()], total(np.arange(9.0)))
    print(jax.jit(total)(np.ones(3)), repr(in_jax(np.ones(2))), stridex.ones(1).dtype, jax.config.jax_enable_x64)
    """
    write(tmp_path, {"script.py": source})
    assert "compiled" in agree(tmp_path, "script.py", options=EAGER)[1]


def test_compiling_leaves_no_trace(tmp_path):
    source = """
    import logging, numpy as np, helper
    logging.basicConfig(level=logging.DEBUG)
    np.random.seed(1)
    def divide():
        return np.ones(1) / 0
    divide()
    print(helper.relax(np.arange(5.0), 20), np.random.rand())
    divide()
    """
    write(tmp_path, {"script.py": source, "helper.py": LOOP, "statistics.py": "print('mine')", "queue.py": "print(1)"})
    before = set(tmp_path.rglob("*"))
    found, report = agree(tmp_path, "script.py", options=EAGER)
    assert found.errors.count("RuntimeWarning") == 1
    assert "helper.py:3: `relax`\n    compiled" in report
    assert set(tmp_path.rglob("*")) == before


def test_an_error_in_compiled_code_has_pythons_traceback(tmp_path):
    source = """
    import numpy as np

    def at(x, i):
        return x[i]

    x = np.arange(50.0)
    for i in range(99):
        x[0] += at(x, i)
        print(i)
    """
    write(tmp_path, {"script.py": source})
    found, report = agree(tmp_path, "script.py", options=EAGER)
    assert "return x[i]" in found.errors
    assert "for 50 passes" in report


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_and_pickles(tmp_path, method):
    source = f"""
import multiprocessing, os, pickle, subprocess, sys
import cloudpickle

class Point:
    x = 1

if __name__ == "__main__":
    print(relax(np.arange(5.0), 9), pickle.loads(pickle.dumps([Point(), relax]))[0].x, flush=True)
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        print(pool.starmap(relax, [(np.arange(5.0), n) for n in range(9)]), flush=True)
    command = "import pickle, sys, numpy; print(pickle.load(sys.stdin.buffer)(numpy.arange(5.0), 9))"
    subprocess.run([sys.executable, "-c", command], input=cloudpickle.dumps(relax))
    if not os.fork():
        sys.exit(print(relax(np.arange(5.0), 7)))
    print(os.wait()[1])
"""
    write(tmp_path, {"script.py": LOOP + source})
    found, report = agree(tmp_path, "script.py", options=EAGER)
    assert found.status == 0
    assert "compiled" in report


def test_a_compiler_of_bytecode_gets_the_functions_own(tmp_path):
    source = """
    import helper
    def later():
        import numba
    later()
    def own(x):
        for i in range(9):
            x += i * x
    print([each.__code__.co_code for each in (helper.relax, own)])
    """
    write(tmp_path, {"script.py": source, "helper.py": LOOP, "numba.py": ""})
    assert agree(tmp_path, "script.py")[0].status == 0


ENDLESS = """
import numpy as np, sys
x, count = np.zeros(9), 0
try:
    while True:
        x += 1
        count += 1
        if count == 3_000_000:
            print("far", flush=True)
except KeyboardInterrupt:
    print(x[0] - count in (0, 1), flush=True)
    raise
"""
INSIDE = """
import numpy as np
def spin(x):
    while x[0] >= 0:
        x[0] += 1 / (x[0] + 1)
    return x
spin(np.full(1, -1.0))
print("far", flush=True)
spin(np.zeros(1))
"""


@pytest.mark.parametrize(
    ("source", "options", "rest"), [(ENDLESS, (), "True\n"), (INSIDE, EAGER, "")], ids=["loop", "call"]
)
def test_ctrl_c(tmp_path, source, options, rest):
    write(tmp_path, {"script.py": source})
    command = [sys.executable, "-m", "stridex", "--report", *options, "script.py"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=environment(tmp_path), **pipes) as process:
        try:
            assert process.stdout.readline() == "far\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    traceback, _, report = errors.partition("stridex: ")
    assert (process.returncode, output) == (-signal.SIGINT, rest)
    assert traceback.endswith("KeyboardInterrupt\n")
    assert traceback.count('File "') == traceback.count('script.py", line')
    assert "compiled" in report


def test_large_arrays_go_to_the_device_and_small_ones_stay(tmp_path):
    source = """
import sys
print(relax(np.arange(5.0), 9), relax(np.arange(2e5), 9).sum())
"""
    write(tmp_path, {"script.py": LOOP + source})
    found, report = agree(tmp_path, "script.py", options=(*EAGER, "--device", "cpu:1"), JAX_NUM_CPU_DEVICES="2")
    assert found.status == 0
    assert "compiled" in report
    assert "for 2 times, 1 of them on cpu:1" in report


def test_threads_that_write_to_one_array_lose_nothing(tmp_path):
    source = """
    import numpy as np
    from concurrent.futures import ThreadPoolExecutor
    out = np.zeros((2, 20_000))
    def work(k):
        for i in range(60_000):
            out[k] += 1.0
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    print(out.min(), out.max())
    """
    write(tmp_path, {"script.py": source})
    found, report = agree(tmp_path, "script.py", options=EAGER)
    assert found.output == "60000.0 60000.0\n"
    assert "compiled" in report


def test_another_thread_logs_while_a_region_is_compiled(tmp_path):
    source = """
import logging, threading, time
def monitor():
    for n in range(60):
        logging.warning("beat %d", n)
        time.sleep(0.05)
threading.Thread(target=monitor).start()
print(relax(np.arange(5.0), 99))
"""
    write(tmp_path, {"script.py": LOOP + source})
    found, report = agree(tmp_path, "script.py", options=EAGER)
    assert found.errors.count("beat") == 60
    assert "compiled" in report


def test_a_module_named_like_one_of_pythons(tmp_path):
    write(tmp_path, {"argparse.py": "own = 1", "script.py": "import argparse\nprint(argparse.own)"})
    assert agree(tmp_path, "script.py")[0].output == "1\n"


def test_an_error_from_a_signal_has_only_the_programs_frames(tmp_path):
    source = """
import signal
def late(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, late)
relax(np.arange(5.0), 99)
signal.alarm(1)
relax(np.arange(5.0), 10**15)
"""
    write(tmp_path, {"script.py": LOOP + source})
    found, report = runner(tmp_path, *EAGER, "script.py")
    assert found.errors.endswith("TimeoutError\n")
    assert found.errors.count('File "') == found.errors.count('script.py", line')
    assert "compiled" in report


def test_a_large_array_is_copied_only_once(tmp_path):
    source = """
    import resource, sys
    import numpy as np
    rows, x = np.ones((int(sys.argv[1]), 125)), np.ones(125)
    for t in range(99):
        x = x * 0.5 + 1
        rows[t] = x
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    """
    write(tmp_path, {"script.py": source})
    (small, _), (large, report) = (runner(tmp_path, *EAGER, "script.py", count) for count in ("100", "200000"))
    assert "compiled:" in report
    assert int(large.output) - int(small.output) < 2.5 * 200_000_000
