"""The Lipschitz continuous autoencoder, compiled and in torch."""
