"""`train_planner`, and the kinds of model that it can plan in."""
