"""Experience as users have it, on its way to checked `Transitions`."""
