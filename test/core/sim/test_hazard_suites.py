"""The hazards are what they claim to be, whatever drives through them."""

import numpy as np
import pytest

from pathlift_core import Robot
from pathlift_core.bench.hazards import NAMES, HazardSettings
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.base import Base, Motors
from pathlift_core.sim.hazard_simulation import HazardSimulation
from pathlift_core.sim.simulation import TICK, Outcome

TUNING = HazardSettings(tuning=True)


def hold(simulation, command, seconds):
    for _ in range(round(seconds / TICK)):
        simulation.base.command(*command)
        simulation.tick()


def velocity_after(motors, command, seconds):
    base = Base(Robot(acceleration=10), Pose(), np.zeros(3), motors=motors)
    for _ in range(round(seconds / TICK)):
        base.command(*command)
        base.advance(TICK)
    return base.velocity


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"fast"}))
def test_a_trial_starts_untouched_and_its_sensors_are_as_listed(name):
    simulation = TUNING.simulation(name, 0)
    hold(simulation, (0, 0), 0.1)
    seen, hazard = simulation.observe(), simulation.hazard
    assert simulation.contact is None
    assert (bool(seen.depth), bool(seen.scan)) == (hazard.has_camera, bool(hazard.scanner))
    assert len(seen.others) == ("two-cameras" in name)


def test_a_base_ignores_what_is_inside_its_dead_band():
    both, each = (Motors((0.05, 0.2), is_per_axis) for is_per_axis in (False, True))
    assert velocity_after(both, (0.04, 0.15), 1) == (0, 0)
    assert velocity_after(both, (0.1, 0.15), 1) == (0.1, 0.15)
    assert velocity_after(each, (0.1, 0.15), 1) == (0.1, 0)


def test_slow_motors_follow_with_their_time_constant():
    assert velocity_after(Motors(lag=0.5), (0.4, 0), 0.5)[0] == pytest.approx(0.4 * (1 - 1 / np.e))


def test_a_parked_robot_that_turns_hits_the_wall():
    simulation = TUNING.simulation("parked", 1)
    hold(simulation, (0, 1), 1.5)
    assert simulation.contact is Outcome.CONTACT


def test_the_scanner_reads_the_walls_on_their_own_sides():
    scan = TUNING.simulation("scanner-only", 0).observe().scan
    assert np.nanmin(scan.points()[:, 0]) == pytest.approx(-1, abs=0.05)
    assert np.nanmax(scan.points()[:, 0]) > 5


def test_mirrored_lamps_read_far_below_the_floor():
    simulation, lowest = TUNING.simulation("lamps", 0), 0.0
    for _ in range(8):
        hold(simulation, (0.4, 0), 1)
        lowest = min(lowest, simulation.depth().points()[:, 2].min())
    assert lowest < -2


@pytest.mark.parametrize(("waits", "contact"), [(False, Outcome.CONTACT), (True, None)])
def test_a_door_stops_a_robot_until_it_opens(waits, contact):
    simulation = TUNING.simulation("doors", 0)
    hold(simulation, (0.4, 0), 6)
    hold(simulation, (0, 0), simulation.hazard.door.wait * waits)
    hold(simulation, (0.4, 0), 5.5)
    assert simulation.contact is contact


def test_two_robots_see_and_touch_each_other():
    first = TUNING.simulation("two-robots", 0)
    first.met = HazardSimulation(first.hazard.other, 0)
    first.met.base.true_pose = first.base.true_pose.advanced(1.5, 0)
    assert np.nanmedian(first.depth().depth[45:49, 78:82]) == pytest.approx(1.25, abs=0.03)
    hold(first, (0.4, 0), 4)
    assert first.contact is Outcome.CONTACT
