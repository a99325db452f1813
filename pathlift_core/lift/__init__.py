"""The paper's adapter: a canonical prior and a depth frame to a path in metres."""
