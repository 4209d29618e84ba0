"""Learning a unit's cecum from reviewed exams: the work of `endoparse adapt`."""
