"""Maps from observations to states, behind one protocol."""
