"""Following a procedure's analysis, from its first live finding to its outcome."""
