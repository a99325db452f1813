"""An intent and a local map to a plan: behaviours, one arbiter, and one search."""
