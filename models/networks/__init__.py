"""Observation encoders, the pair classifier and the resumable Lightning shell."""
