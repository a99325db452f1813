"""The stateless check that has the last word on every motion."""
