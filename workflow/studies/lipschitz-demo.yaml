# The Lipschitz study in small: offline, on scikit-learn's bundled digits, with narrow networks.
results: results/lipschitz-demo
datasets: [digits]
methods: [deep-svdd, alad, lcae]
trials: 0
replications: 1
classes: [0, 3]
contamination: [0, 0.05]

# A class has only about 110 training images, so the batches are small and the steps large.
params:
  lcae: {hidden: 8, batch_size: 16, epochs: 25, learning_rate: 1.0e-3}
  deep-svdd: {batch_size: 16, epochs: 25, learning_rate: 1.0e-3}
  alad: {hidden: 8, batch_size: 16, epochs: 25, learning_rate: 1.0e-3}
