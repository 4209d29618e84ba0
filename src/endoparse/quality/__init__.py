"""Quality measures: pure functions of a timeline."""
