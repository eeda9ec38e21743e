# sift with one part left out at a time.
results: results/sift-ablation
datasets:
  - smd
  - scania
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
  - sift
  - sift-no-core
  - sift-no-residuals
  - sift-no-signature
  - sift-no-forecast
  - sift-no-nearest
  - sift-no-performance
  - sift-no-wear
  - sift-no-memory
  - sift-no-baseline
  - sift-no-conditions
  - sift-no-arcsinh
folds: 3
trials: 0
keep: [0.02]
controls: []

variants:
  sift-no-core: {method: sift, params: {without: [core]}}
  sift-no-residuals: {method: sift, params: {without: [residuals]}}
  sift-no-signature: {method: sift, params: {without: [signature]}}
  sift-no-forecast: {method: sift, params: {without: [forecast]}}
  sift-no-nearest: {method: sift, params: {without: [nearest]}}
  sift-no-performance: {method: sift, params: {without: [performance]}}
  sift-no-wear: {method: sift, params: {without: [wear]}}
  sift-no-memory: {method: sift, params: {memory: 1}}
  sift-no-baseline: {method: sift, params: {baseline: 0}}
  sift-no-conditions: {method: sift, params: {conditions: false}}
  sift-no-arcsinh: {method: sift, params: {scaler: standard}}
