# Does refinement help forward in time? The PHM benchmark's label-free methods, on single rows and
# on windows, are trained on each asset's past and judged on its future.
results: results/forward
datasets: [skab, tep, smd]
methods:
  [ae, ocsvm, iforest, wiracad, srr, usdr, rda, read-unsup, pca, knn, sift,
   ae-w3, ocsvm-w3, iforest-w3, wiracad-w3, srr-w3, usdr-w3, rda-w3, read-unsup-w3]
forward: [0, 0.05, 0.2]
seeds: [0, 1, 2]
trials: 0
transductive: false
keep: []
controls: []

# Each asset costs four fits, and the study has over 12,000 of them. To finish in half an hour on two
# cores, the networks see about a tenth of their default rows, at three times the learning rate. READ
# takes fewer steps, and knn keeps fewer rows.
params:
  ae: &brief {batch_size: 32, min_updates: 500, epochs: 3, learning_rate: 0.003}
  wiracad: *brief
  srr: *brief
  usdr: *brief
  rda: *brief
  knn: {max_rows: 4096}
  read-unsup: {steps: 300, sampling_du: 200}

variants:
  ae-w3: {method: ae, params: &window {window: 3}}
  ocsvm-w3: {method: ocsvm, params: *window}
  iforest-w3: {method: iforest, params: *window}
  wiracad-w3: {method: wiracad, params: *window}
  srr-w3: {method: srr, params: *window}
  usdr-w3: {method: usdr, params: *window}
  rda-w3: {method: rda, params: *window}
  read-unsup-w3: {method: read-unsup, params: *window}
