"""Acting on a local model: follow a plan, and after a surprise learn and plan again."""
