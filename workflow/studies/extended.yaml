# Every label-free method on every dataset, at its defaults. Variants that end in -steps give the
# best rivals sift's steps too. With the full downloads, cmapss-3, cmapss-4 and ADBench's other
# tables can join the list.
results: results/extended
datasets:
  - smd
  - scania
  - cbm
  - femto-1
  - femto-2
  - femto-3
  - cmapss-1
  - cmapss-2
  - adbench-annthyroid
  - adbench-fault
  - adbench-ionosphere
  - adbench-landsat
  - adbench-mammography
  - adbench-musk
  - adbench-optdigits
  - adbench-pima
  - adbench-satellite
  - adbench-satimage-2
  - adbench-spambase
  - adbench-thyroid
  - adbench-vowels
methods:
  [sift, sift-informed, ae, ocsvm, iforest, wiracad, srr, usdr, rda, read-unsup, loe, iad, knn, mcd, pca,
   ae-steps, ocsvm-steps, iforest-steps, srr-steps, knn-steps, mcd-steps, pca-steps]
folds: 3
trials: 0
keep: [1, 0.1, 0.02]
controls: []

variants:
  ae-steps: {method: ae, params: &steps {conditions: true, baseline: 20, scaler: arcsinh, smoothing: 5}}
  ocsvm-steps: {method: ocsvm, params: *steps}
  iforest-steps: {method: iforest, params: *steps}
  srr-steps: {method: srr, params: *steps}
  knn-steps: {method: knn, params: *steps}
  mcd-steps: {method: mcd, params: *steps}
  pca-steps: {method: pca, params: *steps}
