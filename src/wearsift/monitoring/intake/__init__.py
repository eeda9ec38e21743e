"""What a monitor finds out about its columns, and does to them before the detector sees them."""
