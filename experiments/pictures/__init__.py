"""Figures and GIFs, one topic a module."""
