"""What the refinement frameworks wrap: anything that trains M models on request."""
