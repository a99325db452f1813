"""Commands that talk to running nodes, or start them."""
