"""Deep SVDD, compiled and in torch."""
