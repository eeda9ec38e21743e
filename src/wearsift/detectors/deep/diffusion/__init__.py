"""Methods that learn from rows to which noise was added step by step."""
