"""One file per dataset: raw files in, a `Dataset` out."""
