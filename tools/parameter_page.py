"""Print docs/parameters.md from the Settings classes."""

from pathlift_core.sim.demo import DemoSettings
from pathlift_ros.bringup.catalogue import SECTIONS, Section
from pathlift_ros.nodes.simulator_node import SimulatorSettings
from pathlift_ros.parameters.declaration import range_of

INTRODUCTION = """# Parameters

<!-- In `make shell`: python tools/parameter_page.py > docs/parameters.md -->

Each node reads its parameters once, at start. A value out of range ends it with status 2 and the
parameter's name. Only the tracker's `robot.max_speed` and `robot.max_turn_rate` can be
set later, up to the values that it started with. The simulator also reads the frames, the robot
and the mount."""
SIMULATOR = Section("Simulator", "simulator", "", [DemoSettings, SimulatorSettings])


def main() -> None:
    print(INTRODUCTION)
    for title, readers, prefix, groups in (*SECTIONS, SIMULATOR):
        if readers not in ("", title.lower()):
            title += f": {', '.join(readers.split())}"
        print(f"\n## {title}\n\n| Name | Default | Range | Meaning |\n| --- | --- | --- | --- |")
        for group in groups:
            for name, field in group.model_fields.items():
                default = (
                    "required" if field.is_required() else str(field.default).lower().strip("()")
                )
                print(f"| `{prefix}{name}` | {default} | {range_of(field)} | {field.description} |")


if __name__ == "__main__":
    main()
