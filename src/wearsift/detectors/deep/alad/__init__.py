"""ALAD, compiled and in torch."""
