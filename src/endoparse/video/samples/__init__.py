"""Taking small pictures at a steady rate, from a recording or from live frames."""
