"""Pure functions from inverse models to dynamics and to any horizon."""
