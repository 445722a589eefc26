"""One thin click command to a module. Heavy libraries are imported inside the command."""
