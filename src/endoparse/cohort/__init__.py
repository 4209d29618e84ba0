"""Quality figures over many procedures, with bounds that allow for the unmeasured exams."""
