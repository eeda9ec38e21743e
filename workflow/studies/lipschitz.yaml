# The Lipschitz study (its Tables 7 and 8): three methods, on clean and 5% contaminated data.
# The whole study is for a GPU or a cluster; docs/lipschitz.md says what it costs.
results: results/lipschitz
datasets: [kdd99, mnist, fashion-mnist] # add celeba once your own copy is in data/celeba
methods: [deep-svdd, alad, lcae]
trials: 0
replications: 10 # the paper has 20 on KDD99, 10 on the MNIST sets and 5 on CelebA
contamination: [0, 0.05]

dataset_params:
  kdd99:
    lcae:
      <<: &table {scaler: symmetric, batch_size: 50, epochs: 200}
      hidden: 30
      latent: 5
      mmd_weight: 0
      lipschitz_weight: 10
      lipschitz_bound: 0.7
    deep-svdd: {<<: *table, hidden: 30, latent: 5, bias: true}
    alad: {<<: *table, hidden: 64, latent: 32, learning_rate: 1.0e-5, stop_on: score}
  mnist: &grey
    lcae:
      <<: &small {batch_size: 100, epochs: 50}
      hidden: 16
      latent: 8
      mmd_weight: 2
      lipschitz_weight: 2
      lipschitz_bound: 0.8
    deep-svdd: {<<: *small, hidden: 8, latent: 32}
    alad: {<<: *small, hidden: 64, latent: 8}
  fashion-mnist: *grey
  celeba:
    lcae:
      <<: &large {batch_size: 100, epochs: 100, hidden: 64, latent: 64}
      mmd_weight: 2
      lipschitz_weight: 2
      lipschitz_bound: 0.8
    deep-svdd: {<<: *large, bias: true}
    alad: {<<: *large, bfloat16: true} # in float32, a worker would pass 3 GB
