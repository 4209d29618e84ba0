from endoparse_ingest.jobs.throttle import SampleInterval


def intervals(answers):
    """Yield the interval after each answer, when answers come twice a second."""
    interval = SampleInterval()
    for number, are_rooms_late in enumerate(answers):
        interval.adjust(are_rooms_late, number / 2)
        yield interval.seconds


def test_with_no_room_files_run_freely():
    assert set(intervals([None] * 5)) == {0}


def test_files_start_slowly_beside_rooms_and_run_freely_if_those_stay_on_time():
    first, *_, last = intervals([False] * 60)
    assert (first, last) == (0.35, 0)


def test_late_rooms_slow_files_within_seconds_but_not_below_half_of_real_time():
    after = list(intervals([False] * 60 + [True] * 100))[60:]
    assert set(after[7:]) == {0.35}


def test_files_make_up_for_one_late_second_within_ten():
    steady = [False] * 20
    before, *_, after = list(intervals(steady + [True] * 2 + [False] * 20))[len(steady) - 1 :]
    assert after < before


def test_files_stay_slow_while_each_of_their_batches_makes_the_rooms_late():
    assert set(intervals(([True] + [False] * 6) * 10)) == {0.35}


def test_a_replica_of_report_that_has_no_rooms_does_not_hide_one_that_has():
    assert set(list(intervals([True, None, None] * 20))[6:]) == {0.35}


def test_files_run_freely_again_once_the_rooms_have_ended():
    assert list(intervals([True] * 5 + [None] * 25))[-1] == 0
