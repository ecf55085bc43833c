"""All that is particular to MiniGrid. Models, planners and skills may not import it."""
