"""One-step inverse models B = p(a | s, s') behind one protocol."""
