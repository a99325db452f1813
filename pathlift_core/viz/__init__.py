"""Pictures of depth frames, priors and paths."""
