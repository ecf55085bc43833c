"""Atomic, versioned, pickle-free files."""
