"""`pathlift collect`: training examples from a recorded bag."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from pathlift_core.cli.bag_options import OpenBag, add_bag
from pathlift_core.cli.prior_options import add_prior, has_prior, prior_guide
from pathlift_core.io.files import check_writable
from pathlift_core.replay.priors import taught_by
from pathlift_core.train.recorded import Collector


def add_arguments(parser: ArgumentParser) -> None:
    add_bag(parser)
    add_prior(parser)
    parser.add_argument(
        "--out", type=Path, required=True, help="A new folder, for `pathlift train --recordings`"
    )


def run(args: Namespace) -> int:
    check_writable(args.out)
    opened = OpenBag(args)
    bag = opened.bag
    topics = opened.topics
    if not opened.odometry.is_known:
        raise ValueError("the bag holds no odometry, which is the expert's path")
    source = opened.source()
    guide = None
    if has_prior(args):
        guide = prior_guide(args, opened, taught_by(bag, topics.rgb_topic, opened.new_odometry))
    collector = Collector(source, opened.odometry, guide, opened.robot)
    messages = tqdm(bag.messages(topics.depth_topic), total=bag.count(topics.depth_topic))
    collector.write(messages, args.out, {"bag": bag.path.name, "prior": args.prior or ""})
    print("\n".join(f"{count:6} {reason}" for reason, count in collector.tally.most_common()))
    return 0
