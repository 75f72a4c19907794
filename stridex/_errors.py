"""The errors and warnings that stridex adds to NumPy's, each with the way out in its message."""


class TraceError(RuntimeError):
    """An array was used across the boundary of a JAX transform in a way that would give a wrong answer."""


class DataDependentShapeError(TypeError):
    """Under a trace, something asked for a length that only the data can tell."""


class PrecisionWarning(UserWarning):
    """A 64-bit array was narrowed to 32 bits because a JAX transform is running with x64 off."""


def captured_write() -> TraceError:
    return TraceError(
        "cannot write to an array that this JAX transform captured: the write would run once, while tracing. "
        "Pass it as an argument (or loop carry) and return it, pass it as an argument to a stridex.jit function, "
        "or write to a copy: `y = x.copy()`"
    )


def escaped_array() -> TraceError:
    return TraceError(
        "this array was made inside a JAX transform and has escaped it, so it has no value. "
        "Return it from the transformed function instead of storing it outside"
    )


def stale_capture(function: str) -> TraceError:
    return TraceError(
        f"{function} reads an array from outside its arguments, and that array changes after the function is "
        "traced, so the compiled code would see old values; pass it as an argument"
    )


def data_dependent_shape(what: str) -> DataDependentShapeError:
    return DataDependentShapeError(
        f"{what} has a length that depends on traced values, and JAX needs every shape while tracing. "
        "Keep the full shape with `where(mask, x, fill)`, assign or reduce the selection directly "
        "(`x[mask] = v`, `sum(x[mask])`), or compute it outside the transform"
    )


def out_of_bounds(index: int, axis: int | None, size: int) -> IndexError:
    place = "a flat array of" if axis is None else f"axis {axis} with"
    return IndexError(f"index {index} is out of bounds for {place} size {size}")
