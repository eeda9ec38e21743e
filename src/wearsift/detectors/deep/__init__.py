"""Methods with a network and a training step of their own."""
