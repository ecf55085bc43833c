"""Level files in the formats in which they are published, and generated Sokoban levels."""
