"""What a report tells its reader to do when it needs a person's statement."""

from endoparse.record import Record


class Advice(Record):
    """The defaults suit a report on a server. `endoparse analyze` names its own options instead."""

    # It may use {procedure}, the name of the other procedure, and {title}, its title.
    other_procedure: str = "Analyse it as: {title}."
    same_exam: str = 'If it is one exam of one patient, a reviewer can state "same exam".'
    confirm_cecum: str = "A reviewer can confirm it by stating the time of first arrival."
    # Text to copy into a command, for each exam found. It may use {procedure}, {start} and {end}.
    exam_command: str | None = None
    # Text to copy into a command, for each cecum candidate. It may use {start}.
    cecum_command: str | None = None
