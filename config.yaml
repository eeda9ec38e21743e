# The offline demo, on simulated data. Another study overrides keys of this file:
#   snakemake all --cores 8 --configfile my-study.yaml
# Paths are relative to the working directory. Lists select; dicts only define.

results: results/demo
data_dir: data # a dataset is downloaded only if its folder in here is absent
seed: 0 # decides the folds
seeds: [] # [0, 1, 2] repeats tuning and training on those folds; []: `seed` alone

datasets: [sim-table, sim-machines, sim-wear] # built in (docs/datasets.md), from `tables`, or import paths
methods: [ae, ocsvm, iforest, wiracad, srr, usdr, rda, read-unsup, read-informed, sift]

# The PHM benchmark's protocol, for detection tasks and runs to failure
folds: 3
trials: 8 # Optuna trials per dataset, method and fold; 0 runs every method at its defaults
transductive: true # fit on all rows, and read each fold's scores
keep: [1, 0.25, 0.05] # shares of the normal training rows kept in the sweep; []: no sweep
controls: [clean, constant] # more sweeps: without the anomalies, at a constant size, by `blocks`
smoothing_window: 50 # rows in the trailing mean of `monotonicity_smoothed`

# The forward experiment trains on each asset's earlier rows, at these shares of anomalies, and
# scores its later ones. This is the demo's list alone: another study has none unless it asks.
forward: [0, natural, 0.2]

metrics: [] # more of them, by import path: f(labels, scores) -> float, higher is better
objective: null # what tuning maximises and the page leads with, such as vus_pr or my.metric
search: {} # {srr: {n_iterations: [2, 10], scaler: [standard, minmax]}}: a range, and choices

# The Lipschitz study's protocol, for kdd99, mnist, fashion-mnist, celeba and digits
replications: 1
classes: [] # which image classes take a turn as normal; []: all
contamination: [0, 0.05] # shares of anomalies among the training and validation rows

# Parameters that are fixed for a method, and left out of its search
params: {} # {ae: {device: cuda}}
dataset_params: {} # {kdd99: {lcae: {latent: 5}}}
grid: {} # {srr: {n_iterations: [2, 4]}} runs srr~n_iterations-2 and srr~n_iterations-4
variants: {} # {wide-ae: {method: ae, params: {hidden: 64}}, ecod: {method: pyod.models.ecod.ECOD}}

dataset_options: {} # {cbm: {compressor_below: 0.97}}

# Your own CSV, Excel or Parquet files. With `label`, a detection task; with `time` and no label,
# runs to failure. docs/config.md lists every key.
tables: {} # {pumps: {path: pumps.csv, label: fault, asset: pump, time: timestamp, conditions: [load]}}
