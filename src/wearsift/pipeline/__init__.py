"""The workflow below Snakemake: config, job grid, workers and steps."""
