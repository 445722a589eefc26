"""What the tests share: the command line, real servers and outside data."""
