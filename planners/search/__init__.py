"""Heuristic search over states that are generated on demand."""
