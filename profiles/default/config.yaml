# Snakemake applies this profile by itself, over any other, so it holds only what suits every executor.
force-use-threads: true # a `run:` body only hands its job to a warm worker
scheduler: greedy
scheduler-subsample: 64 # without it, scheduling is quadratic in the number of jobs
rerun-incomplete: true
# Each result holds its own key, and that decides what is stale (see workflow/rules/common.smk).
rerun-triggers: [mtime]
max-checksum-file-size: 0
