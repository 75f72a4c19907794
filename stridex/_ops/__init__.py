"""Reading, writing and computing on views. `Array`'s methods and the namespace both call these."""
