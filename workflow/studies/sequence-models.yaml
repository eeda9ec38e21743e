# The sequence autoencoders beside the dense one, on the same windows, forward in time.
# Each asset costs four fits, so all three train for a third of their default steps, on half batches.
results: results/sequence-models
datasets: [skab, tep]
methods: [ae, ae-w8, ae-w8-short, lstm-ae-w8-short, conv-ae-w8-short]
forward: [natural]
trials: 0
transductive: false
keep: []
controls: []

variants:
  ae-w8: {method: ae, params: {window: 8}}
  ae-w8-short:
    method: ae
    params: &short {window: 8, min_updates: 500, batch_size: 64, learning_rate: 0.003}
  lstm-ae-w8-short: {method: lstm-ae, params: *short}
  conv-ae-w8-short: {method: conv-ae, params: *short}
