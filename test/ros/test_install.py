"""What differs between the systems that ROS 2 runs on."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from pathlift_ros.cli.doctor import examine_confinement, examine_users

TOOLS = Path(__file__).parents[2] / "tools"


@pytest.mark.parametrize(
    ("system", "taken", "refused"),
    [("1.21.5", "1.24.4", "1.25.0"), ("1.26.4", "1.26.4", "2.0.0"), ("2.3.5", "2.3.5", "1.26.4")],
)
def test_the_systems_numpy_is_kept_unless_it_is_too_old(
    monkeypatch, capsys, system, taken, refused
):
    monkeypatch.setattr(np, "__version__", system)
    runpy.run_path(str(TOOLS / "numpy_pin.py"))
    assert list(
        Requirement(capsys.readouterr().out.strip()).specifier.filter([taken, refused])
    ) == [taken]


def test_a_worker_process_does_not_run_the_pathlift_command_again():
    names = runpy.run_path(str(TOOLS.parent / "scripts" / "pathlift"), run_name="__mp_main__")
    assert callable(names["main"])


def test_the_doctor_notices_nodes_of_another_user(tmp_path, monkeypatch):
    (tmp_path / "fastrtps_port7411").touch()
    assert list(examine_users(tmp_path)) == []
    monkeypatch.setattr(os, "geteuid", lambda: 4321)
    assert "--user" in next(examine_users(tmp_path))


def test_the_doctor_notices_that_zenoh_is_not_confined(monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp")
    assert list(examine_confinement()) == []
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    assert "Zenoh ignores" in next(examine_confinement())
