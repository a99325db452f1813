"""Reading users' files safely, and writing files atomically."""
