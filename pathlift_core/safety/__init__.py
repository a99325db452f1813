"""No path is driven until it has been checked against everything that the robot has seen."""
