"""The kinds of goal, and the one parser of what a user names as a goal."""
