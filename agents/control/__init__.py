"""`train_controller` and its settings."""
