"""Run folders, the terminal display and wandb."""
