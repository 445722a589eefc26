"""Kubernetes objects, from an API server or from files."""
