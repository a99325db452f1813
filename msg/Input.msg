# One of a node's inputs.

# Its name before and after remapping.
string name
string topic

# Hz, and seconds since the capture of the last good reading: infinite if there has been none.
float32 rate
float32 age

# Why it cannot be used. Empty if it can.
string fault

# That fault as a code: the name of a pathlift_core.Status. docs/safety.md lists them.
string code
