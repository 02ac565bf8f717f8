"""The measures that tables of results show, with their headings."""

HEADINGS = {
    "tp": "TP",
    "fp": "FP",
    "fn": "FN",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "erde_5": "ERDE5",
    "erde_30": "ERDE30",
    "erde_50": "ERDE50",
    "latency_tp": "Latency",
    "speed": "Speed",
    "f_latency": "F-latency",
}
