"""The state that actions control, found inside observations that are mostly distraction."""
