"""Quality over many procedures: rates and means, with what the unmeasured ones leave open."""
