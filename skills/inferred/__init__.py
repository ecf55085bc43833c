"""Skills planned in inferred dynamics."""
