"""`discover_skills`, and the wiring of each method."""
