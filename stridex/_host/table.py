"""The one table: for each kernel's function, its twin. A kernel that is not here is always compiled."""

from stridex._host import (
    creation,
    delegated,
    differences,
    elementwise,
    fourier,
    histograms,
    linalg,
    manipulation,
    ordering,
    padding,
    products,
    reductions,
)
from stridex._host.twin import Twin

TWINS: dict[object, Twin] = {
    **creation.TWINS,
    **delegated.TWINS,
    **differences.TWINS,
    **elementwise.TWINS,
    **fourier.TWINS,
    **histograms.TWINS,
    **linalg.TWINS,
    **manipulation.TWINS,
    **ordering.TWINS,
    **padding.TWINS,
    **products.TWINS,
    **reductions.TWINS,
}
