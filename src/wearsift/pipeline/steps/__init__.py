"""One module per step. Each has `run(job)`: one JSON job in, one file out."""
