"""Choosing actions in order to learn."""
