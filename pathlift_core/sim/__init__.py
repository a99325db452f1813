"""A headless simulator: worlds of triangles, ray-cast sensors and a differential-drive robot."""
