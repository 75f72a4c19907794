"""Histograms, whose signatures are NumPy's already."""

from stridex._functions.counting import bincount, histogram, histogram2d, histogram_bin_edges, histogramdd

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]
