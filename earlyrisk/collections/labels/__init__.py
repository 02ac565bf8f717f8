"""Files of labels and decisions."""
