from pathlift_core.bench import mission_report
from pathlift_core.bench.missions import MissionResult
from pathlift_core.sim.simulation import Outcome


def test_wrong_arrivals_and_the_reasons_of_the_rest_are_reported():
    measures = ("time", "distance", "heading_error", "off_line", "prior_time", "step_time")
    usual = dict.fromkeys((*measures, "map_size"), 1) | {"mission": "slip", "world": "aisles"}
    endings = [
        (Outcome.ARRIVED, "arrived", 0.1),
        (Outcome.WRONG_PLACE, "arrived", 1.24),
        (Outcome.TIMED_OUT, "lost", 4),
        (Outcome.TIMED_OUT, "lost", 5),
        (Outcome.SEEN_PERSON, "driving", 3),
    ]
    results = [
        MissionResult(trial=trial, outcome=outcome, status=status, miss=miss, **usual)
        for trial, (outcome, status, miss) in enumerate(endings)
    ]
    cells = mission_report.conclude(results).sections[0][1]
    assert cells == ["slip", "1 of 5", "20 [4, 62]", "1, up to 1.2 m off", "1", "lost (2)"]
