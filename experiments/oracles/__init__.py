"""True dynamics, read from simulators. They score results, and no learner may import them."""
