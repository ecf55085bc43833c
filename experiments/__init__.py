"""The command line, run folders, wandb, pictures, reproductions and benchmarks."""
