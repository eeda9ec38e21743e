"""The metrics' names, by what they need. The Snakefile reads this, so it imports nothing."""

DETECTION_METRICS = ("auprc", "auroc", "best_f1", "recall_at_k")  # labels
EVENT_METRICS = ("vus_pr", "event_recall", "false_alarms", "detection_delay")  # and time order
ALARM_METRICS = ("event_f1", "faults_caught", "false_alarm_rate", "healthy_in_alarm")  # and alarms
TREND_METRICS = ("monotonicity", "monotonicity_smoothed", "spearman")  # runs to failure
LOWER_IS_BETTER = ("false_alarms", "detection_delay", "false_alarm_rate", "healthy_in_alarm")
# Catching faults is no objective by itself: an alarm that never stops catches them all.
OBJECTIVES = (*DETECTION_METRICS, "vus_pr", "event_recall", "event_f1", *TREND_METRICS)
BUILT_IN = (*DETECTION_METRICS, *EVENT_METRICS, *ALARM_METRICS, *TREND_METRICS)
