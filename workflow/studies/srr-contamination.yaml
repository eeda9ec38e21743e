# What SRR needs to hold on Scania at the paper's last step. The paper's sweep reuses settings that
# were tuned on nearly clean data; these are fixed by hand, to remove as much as Table 10 allows.
results: results/srr-contamination
datasets: [scania]
methods: [srr, iforest]
trials: 0
keep: [1, 0.0257] # 45.9% on the first 15,000 rows; use 0.02 for the whole dataset
controls: [clean]
params:
  srr: {anomaly_ratio_percent: 20, n_iterations: 6, hidden: 8}
grid:
  srr: {cumulative: [false, true], scaler: [standard, arcsinh]}
