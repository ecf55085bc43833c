"""The public entry points, and the loop that explores, abstracts, fits and infers."""
