"""Arrays, settings, threads and devices: what every other folder uses."""
