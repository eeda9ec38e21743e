"""Methods with no network."""
