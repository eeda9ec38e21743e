"""READ: its agent, network and environment."""
