"""Dense layers and their training, compiled and in torch."""
