"""Each of NumPy's numeric ufuncs, as an object."""

import numpy as np

from stridex._array import Array
from stridex._functions import products
from stridex.numpy._ufunc_type import ufunc

_Single = ufunc[Array]
_Pair = ufunc[tuple[Array, Array]]

absolute: _Single = ufunc(np.absolute)
add: _Single = ufunc(np.add)
arccos: _Single = ufunc(np.arccos)
arccosh: _Single = ufunc(np.arccosh)
arcsin: _Single = ufunc(np.arcsin)
arcsinh: _Single = ufunc(np.arcsinh)
arctan: _Single = ufunc(np.arctan)
arctan2: _Single = ufunc(np.arctan2)
arctanh: _Single = ufunc(np.arctanh)
bitwise_and: _Single = ufunc(np.bitwise_and)
bitwise_count: _Single = ufunc(np.bitwise_count)
bitwise_or: _Single = ufunc(np.bitwise_or)
bitwise_xor: _Single = ufunc(np.bitwise_xor)
cbrt: _Single = ufunc(np.cbrt)
ceil: _Single = ufunc(np.ceil)
conjugate: _Single = ufunc(np.conjugate)
copysign: _Single = ufunc(np.copysign)
cos: _Single = ufunc(np.cos)
cosh: _Single = ufunc(np.cosh)
deg2rad: _Single = ufunc(np.deg2rad)
degrees: _Single = ufunc(np.degrees)
divide: _Single = ufunc(np.divide)
divmod: _Pair = ufunc(np.divmod)
equal: _Single = ufunc(np.equal)
exp: _Single = ufunc(np.exp)
exp2: _Single = ufunc(np.exp2)
expm1: _Single = ufunc(np.expm1)
fabs: _Single = ufunc(np.fabs)
float_power: _Single = ufunc(np.float_power)
floor: _Single = ufunc(np.floor)
floor_divide: _Single = ufunc(np.floor_divide)
fmax: _Single = ufunc(np.fmax)
fmin: _Single = ufunc(np.fmin)
fmod: _Single = ufunc(np.fmod)
frexp: _Pair = ufunc(np.frexp)
gcd: _Single = ufunc(np.gcd)
greater: _Single = ufunc(np.greater)
greater_equal: _Single = ufunc(np.greater_equal)
heaviside: _Single = ufunc(np.heaviside)
hypot: _Single = ufunc(np.hypot)
invert: _Single = ufunc(np.invert)
isfinite: _Single = ufunc(np.isfinite)
isinf: _Single = ufunc(np.isinf)
isnan: _Single = ufunc(np.isnan)
lcm: _Single = ufunc(np.lcm)
ldexp: _Single = ufunc(np.ldexp)
left_shift: _Single = ufunc(np.left_shift)
less: _Single = ufunc(np.less)
less_equal: _Single = ufunc(np.less_equal)
log: _Single = ufunc(np.log)
log10: _Single = ufunc(np.log10)
log1p: _Single = ufunc(np.log1p)
log2: _Single = ufunc(np.log2)
logaddexp: _Single = ufunc(np.logaddexp)
logaddexp2: _Single = ufunc(np.logaddexp2)
logical_and: _Single = ufunc(np.logical_and)
logical_not: _Single = ufunc(np.logical_not)
logical_or: _Single = ufunc(np.logical_or)
logical_xor: _Single = ufunc(np.logical_xor)
matmul: _Single = ufunc(np.matmul)
maximum: _Single = ufunc(np.maximum)
minimum: _Single = ufunc(np.minimum)
modf: _Pair = ufunc(np.modf)
multiply: _Single = ufunc(np.multiply)
negative: _Single = ufunc(np.negative)
nextafter: _Single = ufunc(np.nextafter)
not_equal: _Single = ufunc(np.not_equal)
positive: _Single = ufunc(np.positive)
power: _Single = ufunc(np.power)
rad2deg: _Single = ufunc(np.rad2deg)
radians: _Single = ufunc(np.radians)
reciprocal: _Single = ufunc(np.reciprocal)
remainder: _Single = ufunc(np.remainder)
right_shift: _Single = ufunc(np.right_shift)
rint: _Single = ufunc(np.rint)
sign: _Single = ufunc(np.sign)
signbit: _Single = ufunc(np.signbit)
sin: _Single = ufunc(np.sin)
sinh: _Single = ufunc(np.sinh)
spacing: _Single = ufunc(np.spacing)
sqrt: _Single = ufunc(np.sqrt)
square: _Single = ufunc(np.square)
subtract: _Single = ufunc(np.subtract)
tan: _Single = ufunc(np.tan)
tanh: _Single = ufunc(np.tanh)
trunc: _Single = ufunc(np.trunc)
vecdot: _Single = ufunc(np.vecdot)

# NumPy has these two from 2.2 on. Before, its `matmul` stands in for their attributes.
matvec: _Single = ufunc(getattr(np, "matvec", np.matmul), products.matvec)
vecmat: _Single = ufunc(getattr(np, "vecmat", np.matmul), products.vecmat)

abs = absolute
acos = arccos
acosh = arccosh
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
bitwise_invert = invert
bitwise_left_shift = left_shift
bitwise_not = invert
bitwise_right_shift = right_shift
conj = conjugate
mod = remainder
pow = power
true_divide = divide
