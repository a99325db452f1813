"""The nodes. Each wires inputs and outputs to a class of the core."""
