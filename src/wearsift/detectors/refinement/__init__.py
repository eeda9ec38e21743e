"""Frameworks that refine what a backbone trains on, and the backbones that answer them."""
