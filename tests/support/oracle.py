"""A second implementation of the measures, which counts 10 ms ticks and uses no product code."""

import numpy as np

TICKS_PER_SECOND = 100
SITES = [
    *["esophagus", "z_line", "cardia_i", "cardia_o", "fundus", "angulus", "pylorus"],
    *["duodenal_bulb", "descending_duodenum"],
    *(
        f"{level}_{wall}"
        for level in ("middle_upper_body", "lower_body", "antrum", "retroflexed_body")
        for wall in "alpg"
    ),
]


def expected_measures(procedure, duration_seconds, get_spans):
    """For one whole exam. `get_spans(label)` gives the label's (start, end) pairs in seconds."""

    def grid(label):
        ticks = np.zeros(round(duration_seconds * TICKS_PER_SECOND), bool)
        for start, end in get_spans(label):
            ticks[round(start * TICKS_PER_SECOND) : round(end * TICKS_PER_SECOND)] = True
        return ticks

    def seconds(ticks):
        return ticks.sum() / TICKS_PER_SECOND

    def count(ticks):
        return int((ticks[1:] & ~ticks[:-1]).sum() + ticks[0])

    def since(ticks):
        return np.logical_or.accumulate(ticks)

    def until(ticks):
        return since(ticks[::-1])[::-1]

    inside, clear, episodes = ~grid("outside"), ~grid("uninformative"), grid("tool")
    tool_ticks = np.flatnonzero(episodes)
    for pause in np.flatnonzero(np.diff(tool_ticks) <= 15 * TICKS_PER_SECOND + 1):
        episodes[tool_ticks[pause] : tool_ticks[pause + 1]] = True
    exam = since(inside) & until(inside)
    expected = {
        "procedure_seconds": seconds(exam),
        "tool_episodes": count(episodes),
        "tool_seconds": seconds(episodes & inside),
        "reinsertions": count(inside) - 1,
        "informative_fraction": (inside & clear).sum() / inside.sum(),
    }
    if procedure == "egd":
        places = [*SITES, "stomach_body", "antrum", "stomach_retroflexion"]
        times = {place: seconds(grid(place) & clear) for place in places}
        coverage = sum(times[site] > 0 for site in SITES) / 25
        return expected | {
            "site_coverage": coverage,
            "assessed_coverage": coverage,
            "duodenum_reached": bool(times["duodenal_bulb"] or times["descending_duodenum"]),
            "gastric_retroflexion_seen": bool(times["stomach_retroflexion"]),
            **{f"{place}_seconds": time for place, time in times.items()},
        }
    deep = grid("cecum") | grid("ileum")
    withdrawal = exam & since(deep)
    times = {
        "insertion_seconds": seconds(exam & ~withdrawal),
        "withdrawal_seconds": seconds(withdrawal),
        "withdrawal_from_last_cecum_seconds": seconds(exam & ~until(deep)),
        "net_withdrawal_seconds": seconds(withdrawal & inside & ~episodes),
        "effective_withdrawal_seconds": seconds(withdrawal & inside & ~episodes & clear),
    }
    return expected | {
        "cecum_reached": bool(deep.any()),
        "ileum_reached": bool(grid("ileum").any()),
        "rectal_retroflexion_seen": bool(grid("rectal_retroflexion").any()),
        "ileum_seconds": seconds(grid("ileum")),
        **(times if deep.any() else dict.fromkeys(times)),
    }


def assert_measures(measures, expected, tolerance_seconds, tolerance_share=0.001):
    assert measures.keys() == expected.keys()
    for name, want in expected.items():
        got = measures[name].value
        if want is None or isinstance(want, bool | int):
            assert (name, got, type(got)) == (name, want, type(want))
        else:
            tolerance = tolerance_seconds if name.endswith("_seconds") else tolerance_share
            assert got is not None, (name, measures[name].reason)
            assert abs(got - want) <= tolerance, (name, got, want)
