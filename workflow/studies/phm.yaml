# The PHM benchmark: nine methods, 40 trials, both experiments.
results: results/phm
datasets: [smd, scania, cbm, femto-1, femto-2, femto-3]
methods: [ae, ocsvm, iforest, wiracad, srr, usdr, rda, read-unsup, read-informed]
folds: 3
trials: 40
keep: [1, 0.75, 0.5, 0.25, 0.1, 0.05, 0.035, 0.02]
controls: [clean, constant, blocks]
