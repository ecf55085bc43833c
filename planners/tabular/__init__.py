"""Shortest paths and goal policies on a table of states."""
