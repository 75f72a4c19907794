"""No twin goes without a comparison with its kernel."""

import test_array_twins
import test_elementwise_twins
import test_linalg_twins
import test_reduction_twins

from stridex._host import ufuncs
from stridex._host.table import TWINS
from stridex._kernels.numpy_elementwise import IN_NUMPY
from stridex._kernels.ufunc import apply


def test_every_twin_is_compared_with_its_kernel():
    files = (test_array_twins, test_elementwise_twins, test_linalg_twins, test_reduction_twins)
    compared = {apply}.union(*(each.family.kernels() for each in files))  # `apply` is compared ufunc by ufunc
    assert not TWINS.keys() - compared


def test_every_ufunc_is_compared_with_its_kernel():
    own = {*ufuncs._PLAIN, *ufuncs._MENDED} - {*IN_NUMPY.values()}  # those are NumPy's, in numpy/test_dtypes.py
    assert not own - set(test_elementwise_twins.UFUNCS)
