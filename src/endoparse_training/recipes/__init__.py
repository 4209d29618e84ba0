"""How each shipped bundle is made."""
