"""Apart from the monitor, so that the command line's help shows them without loading NumPy."""

BUDGET = 0.005  # the share of healthy rows that may alarm
PERSISTENCE = 3  # rows in a row above the threshold, before they alarm
