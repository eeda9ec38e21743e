# snakemake all --profile profiles/slurm --configfile my-study.yaml
executor: slurm
jobs: 200
retries: 2 # each retry asks for twice the memory and time
latency-wait: 60
keep-going: true
default-resources:
  mem_mb: 4000 * attempt
  runtime: 120 * attempt
  # slurm_account: my-account
  # slurm_partition: my-partition
