"""The work of each command, one module each. `api` checks the arguments, and calls these."""
