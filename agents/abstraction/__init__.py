"""`learn_abstraction`, and the wiring of each abstraction."""
