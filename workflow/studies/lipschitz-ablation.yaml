# The Lipschitz study's ablation on clean KDD99 (its Tables 5 and 6): every λ, φ and K.
results: results/lipschitz-ablation
datasets: [kdd99]
methods: [lcae]
trials: 0
replications: 10
contamination: [0]

dataset_params:
  kdd99:
    lcae: {scaler: symmetric, batch_size: 50, epochs: 200, hidden: 30, latent: 5}

grid:
  lcae:
    mmd_weight: [0, 5, 10] # λ
    lipschitz_weight: [0, 5, 10, 20] # φ; at 0 the bound plays no part
    lipschitz_bound: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9] # K
