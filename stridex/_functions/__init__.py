"""Each operation on arrays, once, by topic. The public modules only name these and adapt arguments."""
