"""Each of NumPy's numeric ufuncs, as an object. `stridex.numpy` exports every name here that has no underscore."""

import numpy as _np

from stridex._array import Array as _Array
from stridex._functions import products as _products
from stridex.numpy._ufunc_type import ufunc

_Single = ufunc[_Array]
_Pair = ufunc[tuple[_Array, _Array]]

absolute: _Single = ufunc(_np.absolute)
add: _Single = ufunc(_np.add)
arccos: _Single = ufunc(_np.arccos)
arccosh: _Single = ufunc(_np.arccosh)
arcsin: _Single = ufunc(_np.arcsin)
arcsinh: _Single = ufunc(_np.arcsinh)
arctan: _Single = ufunc(_np.arctan)
arctan2: _Single = ufunc(_np.arctan2)
arctanh: _Single = ufunc(_np.arctanh)
bitwise_and: _Single = ufunc(_np.bitwise_and)
bitwise_count: _Single = ufunc(_np.bitwise_count)
bitwise_or: _Single = ufunc(_np.bitwise_or)
bitwise_xor: _Single = ufunc(_np.bitwise_xor)
cbrt: _Single = ufunc(_np.cbrt)
ceil: _Single = ufunc(_np.ceil)
conjugate: _Single = ufunc(_np.conjugate)
copysign: _Single = ufunc(_np.copysign)
cos: _Single = ufunc(_np.cos)
cosh: _Single = ufunc(_np.cosh)
deg2rad: _Single = ufunc(_np.deg2rad)
degrees: _Single = ufunc(_np.degrees)
divide: _Single = ufunc(_np.divide)
divmod: _Pair = ufunc(_np.divmod)
equal: _Single = ufunc(_np.equal)
exp: _Single = ufunc(_np.exp)
exp2: _Single = ufunc(_np.exp2)
expm1: _Single = ufunc(_np.expm1)
fabs: _Single = ufunc(_np.fabs)
float_power: _Single = ufunc(_np.float_power)
floor: _Single = ufunc(_np.floor)
floor_divide: _Single = ufunc(_np.floor_divide)
fmax: _Single = ufunc(_np.fmax)
fmin: _Single = ufunc(_np.fmin)
fmod: _Single = ufunc(_np.fmod)
frexp: _Pair = ufunc(_np.frexp)
gcd: _Single = ufunc(_np.gcd)
greater: _Single = ufunc(_np.greater)
greater_equal: _Single = ufunc(_np.greater_equal)
heaviside: _Single = ufunc(_np.heaviside)
hypot: _Single = ufunc(_np.hypot)
invert: _Single = ufunc(_np.invert)
isfinite: _Single = ufunc(_np.isfinite)
isinf: _Single = ufunc(_np.isinf)
isnan: _Single = ufunc(_np.isnan)
lcm: _Single = ufunc(_np.lcm)
ldexp: _Single = ufunc(_np.ldexp)
left_shift: _Single = ufunc(_np.left_shift)
less: _Single = ufunc(_np.less)
less_equal: _Single = ufunc(_np.less_equal)
log: _Single = ufunc(_np.log)
log10: _Single = ufunc(_np.log10)
log1p: _Single = ufunc(_np.log1p)
log2: _Single = ufunc(_np.log2)
logaddexp: _Single = ufunc(_np.logaddexp)
logaddexp2: _Single = ufunc(_np.logaddexp2)
logical_and: _Single = ufunc(_np.logical_and)
logical_not: _Single = ufunc(_np.logical_not)
logical_or: _Single = ufunc(_np.logical_or)
logical_xor: _Single = ufunc(_np.logical_xor)
matmul: _Single = ufunc(_np.matmul)
maximum: _Single = ufunc(_np.maximum)
minimum: _Single = ufunc(_np.minimum)
modf: _Pair = ufunc(_np.modf)
multiply: _Single = ufunc(_np.multiply)
negative: _Single = ufunc(_np.negative)
nextafter: _Single = ufunc(_np.nextafter)
not_equal: _Single = ufunc(_np.not_equal)
positive: _Single = ufunc(_np.positive)
power: _Single = ufunc(_np.power)
rad2deg: _Single = ufunc(_np.rad2deg)
radians: _Single = ufunc(_np.radians)
reciprocal: _Single = ufunc(_np.reciprocal)
remainder: _Single = ufunc(_np.remainder)
right_shift: _Single = ufunc(_np.right_shift)
rint: _Single = ufunc(_np.rint)
sign: _Single = ufunc(_np.sign)
signbit: _Single = ufunc(_np.signbit)
sin: _Single = ufunc(_np.sin)
sinh: _Single = ufunc(_np.sinh)
spacing: _Single = ufunc(_np.spacing)
sqrt: _Single = ufunc(_np.sqrt)
square: _Single = ufunc(_np.square)
subtract: _Single = ufunc(_np.subtract)
tan: _Single = ufunc(_np.tan)
tanh: _Single = ufunc(_np.tanh)
trunc: _Single = ufunc(_np.trunc)
vecdot: _Single = ufunc(_np.vecdot)

# NumPy has these two from 2.2 on. On older versions, attributes such as `nin` are taken from `matmul`.
matvec: _Single = ufunc(getattr(_np, "matvec", _np.matmul), _products.matvec)
vecmat: _Single = ufunc(getattr(_np, "vecmat", _np.matmul), _products.vecmat)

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
