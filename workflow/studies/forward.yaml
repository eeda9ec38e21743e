# Does refinement help forward in time? The PHM benchmark's label-free methods, on single rows and
# on windows, are trained on each asset's past and judged on its future.
results: results/forward
datasets: [skab, tep, smd]
methods:
  [ae, ocsvm, iforest, wiracad, srr, usdr, rda, read-unsup, pca, knn, sift,
   ae-w4, ocsvm-w4, iforest-w4, wiracad-w4, srr-w4, usdr-w4, rda-w4, read-unsup-w4]
forward: [0, 0.05, 0.2]
seeds: [0, 1, 2]
trials: 0
transductive: false
keep: []
controls: []

variants:
  ae-w4: {method: ae, params: &window {window: 4}}
  ocsvm-w4: {method: ocsvm, params: *window}
  iforest-w4: {method: iforest, params: *window}
  wiracad-w4: {method: wiracad, params: *window}
  srr-w4: {method: srr, params: *window}
  usdr-w4: {method: usdr, params: *window}
  rda-w4: {method: rda, params: *window}
  read-unsup-w4: {method: read-unsup, params: *window}
