"""Splits, tuning, metrics and statistics: arrays in, arrays out."""
