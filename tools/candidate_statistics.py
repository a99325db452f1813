"""Print how often each sub-family of candidates is admissible, and how often it gives c*."""

from itertools import islice

import numpy as np

from pathlift_core.lift.candidates import Admissibility, admissible, family
from pathlift_core.sim.scenario import Split
from pathlift_core.train.examples import generate_views
from pathlift_core.train.recipe import DataRecipe

FRAMES = 3000


def main() -> None:
    names = family().names
    passes = []
    chosen = []
    for _, space, pairs in islice(
        generate_views(DataRecipe(image_size=112), Split.TUNING.rng(0)), FRAMES
    ):
        prior, expert = pairs[0]
        candidates = family().lift(prior)
        passed = admissible(candidates, prior, space, Admissibility())
        passes.append(passed)
        errors = np.linalg.norm(candidates - expert, axis=-1).mean(axis=1)
        chosen.append(names[np.where(passed, errors, np.inf).argmin()] if passed.any() else "none")
    pass_rates = np.mean(passes, axis=0)
    for name in dict.fromkeys(names):
        members = names == name
        share = chosen.count(name) / FRAMES
        print(f"{name:14}{members.sum():4}{pass_rates[members].mean():6.0%}{share:7.1%}")
    print(f"No candidate is admissible in {chosen.count('none') / FRAMES:.1%} of {FRAMES} frames.")


if __name__ == "__main__":
    main()
