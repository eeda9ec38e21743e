"""Steps between raw columns and a method, learned from the fitted rows."""
