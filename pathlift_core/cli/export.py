"""`pathlift export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathlift_core.cli.options import add_settings, settings_from
from pathlift_core.io.files import check_writable
from pathlift_core.priors.choice import PolicySettings, load_policy, prior_file
from pathlift_core.priors.learned.export import export
from pathlift_core.priors.learned.loading import load_network


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("prior", help="A GNM, ViNT, NoMaD or FlowNav file, or a shipped prior")
    add_settings(parser, PolicySettings, only=("encoder",))
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out"),
        help="The folder for NAME.onnx and NAME.yaml (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    settings = settings_from(args, PolicySettings)
    source = prior_file(settings.prior)
    check_writable(args.out)
    contract = args.out / f"{source.stem}.yaml"
    export(load_network(source, settings.encoder), contract)
    load_policy(PolicySettings(prior=str(contract)))  # That runs it once.
    print(f"Wrote {contract} and {contract.with_suffix('.onnx')}.")
    print("Copy both to the robot, and give the first as its prior.")
    return 0
