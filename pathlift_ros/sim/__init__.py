"""The simulator node's parts, and the sandbox that demos and tests run in."""
