"""Publishers of commands, status and visualisation."""
