"""Views alias their base, cost no kernel, and are read-only where NumPy's are."""

import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting

import stridex as xp

np_tricks = np.lib.stride_tricks

WRITABLE = {
    "expand_dims": lambda ns, x: ns.expand_dims(x[::-1], (0, -2)),
    "squeeze": lambda ns, x: ns.squeeze(x[:1, ::2, 3:], (0, 2)),
    "permute_dims": lambda ns, x: ns.permute_dims(x, (1, -1, 0)),
    "T": lambda ns, x: x.T,
    "mT": lambda ns, x: x.mT,
    "moveaxis": lambda ns, x: ns.moveaxis(x, (0, 1), (-1, 0)),
    "swapaxes": lambda ns, x: ns.swapaxes(x, 0, -1),
    "flip": lambda ns, x: ns.flip(x, (0, 2)),
    "reshape": lambda ns, x: ns.reshape(x[:, :, ::2], (-1, 3)),
    "fortran reshape": lambda ns, x: x.T.reshape(12, 2, order="F"),
    "ravel": lambda ns, x: ns.ravel(x[1]),
    "unstack": lambda ns, x: ns.unstack(x, axis=1)[2],
    "iteration": lambda ns, x: list(x)[1],
    "view": lambda ns, x: x.view(),
    "real": lambda ns, x: x.real[1],
}
READ_ONLY = {
    "broadcast_to": lambda ns, x: ns.broadcast_to(x[:, :1], (5, 2, 3, 4)),
    "diagonal": lambda ns, x: ns.diagonal(x, -1, 2, 1),
    "sliding_window_view": lambda ns, x: (ns if ns is xp else np_tricks).sliding_window_view(x, (2, 2), (2, -1)),
    "as_strided": lambda ns, x: (ns if ns is xp else np_tricks).as_strided(x[1], (3, 2), (-16, 12)),
}


@pytest.mark.parametrize("name", [*WRITABLE, *READ_ONLY])
def test_view(name):
    make = (WRITABLE | READ_ONLY)[name]
    base, x = counting(24)
    with count_compilations() as compilations:
        view = make(xp, x.reshape(2, 3, 4))
    twin = make(np, base.reshape(2, 3, 4))
    assert compilations.count == 0
    assert view.base is x
    assert [s for s, n in zip(view.strides, view.shape, strict=True) if n > 1] == [
        s for s, n in zip(twin.strides, twin.shape, strict=True) if n > 1
    ]
    x *= 2
    base *= 2
    assert_same(view, twin)
    assert view.flags.writeable == (name in WRITABLE)
    if name in WRITABLE:
        view[-1] = twin[-1] = -1
    else:
        with pytest.raises(ValueError, match="read-only"):
            view[1:][0] = -1
        with pytest.raises(ValueError, match="read-only"):
            view += 1
    assert_same(x, base)


def test_moveaxis_names_the_argument_at_fault():
    with pytest.raises(np.exceptions.AxisError, match="destination: axis 2"):
        xp.moveaxis(xp.zeros(3), 0, 2)


def test_reshape_copies_only_when_it_must():
    twin, x = counting(3, 4)
    flat = xp.reshape(x.T, (12,))
    flat[0] = -1
    assert_same(x, twin)
    assert not xp.shares_memory(xp.reshape(x, (12,), copy=True), x)
    with pytest.raises(ValueError, match="without a copy"):
        xp.reshape(x.T, (12,), copy=False)
    for shape in ((5, -1), (-1, -1), (-2, -6), (0, -1)):
        with pytest.raises(ValueError, match=r"shape|dimension"):
            xp.reshape(x, shape)


@pytest.mark.parametrize(("shape", "strides"), [((13,), (4,)), ((2,), (-4,)), ((2,), (3,)), ((2, 2), (4,))])
def test_as_strided_stays_in_its_storage(shape, strides):
    with pytest.raises(ValueError, match=r"storage|multiples"):
        xp.as_strided(counting(3, 4)[1], shape, strides)


def test_as_strided_cannot_see_padding():
    x = xp.arange(1000)
    with pytest.raises(ValueError, match="storage of 3"):
        xp.as_strided(x[x < 3], (4,))


def test_shares_memory_is_exact():
    x = counting(4, 6)[1]
    assert xp.shares_memory(x[::2], x.T[1])
    assert not xp.shares_memory(x[:, ::2], x[::-1, 1::2])
    assert not xp.shares_memory(x, x.copy())


def test_complex_parts_are_written_by_their_setters():
    twin, x = counting(2, 3, dtype=np.complex64)
    x[1].imag = twin[1].imag = [4, 5, 6]
    x.real = twin.real = 7
    assert_same(x, twin)
    assert_same(x.imag, twin.imag)
    with pytest.raises(TypeError, match="no imaginary part"):
        xp.zeros(2).imag = 1


def test_the_writeable_flag_can_be_set():
    x = counting(3)[1]
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x[:2][0] = 1
    x.flags.writeable = True
    x[0] = 1
    with pytest.raises(ValueError, match="may repeat"):
        xp.broadcast_to(x, (2, 3)).flags.writeable = True
