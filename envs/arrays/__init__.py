"""Grids in any array or picture, whose format is fitted to a short random walk."""
