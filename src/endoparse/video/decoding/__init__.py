"""From a recording's packets to the frame that it shows at a given time."""
