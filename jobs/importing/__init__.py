"""The job of `import`, one module to each kind of file."""
