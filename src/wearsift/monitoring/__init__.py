"""From a table to a saved model to scores, alarms and explanations."""
