"""The child process in which the engine runs the script of a model."""
