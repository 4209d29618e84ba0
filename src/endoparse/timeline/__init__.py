"""From per-sample probabilities to a timeline of labelled segments."""
