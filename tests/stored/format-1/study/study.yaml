results: out
datasets:
- pumps
tables:
  pumps:
    path: pumps.csv
    label: fault
    asset: pump
    time: hour
methods:
- ae
params:
  ae:
    epochs: 2
    min_updates: 20
folds: 2
trials: 3
keep: []
controls: []
