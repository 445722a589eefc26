"""The command line, the warehouse, the sources, and one module to a job."""
