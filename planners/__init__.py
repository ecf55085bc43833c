"""Shortest paths, stochastic goal policies and exploration by planning."""
