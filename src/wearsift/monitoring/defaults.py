"""Apart from the monitor, so that the command line's help shows them without loading NumPy."""

FALSE_ALARMS = 0.25  # for each machine and month; with step numbers, for each length of its history
BUDGET = 0.005  # the share of healthy rows that may alarm, where each row stands alone
PERSISTENCE = 3  # rows in a row above the threshold, before they alarm
