"""A simulated robot behind the page, for `pathlift demo --serve`."""
