"""The temporal service: each run's state, its live findings and its final pass."""
