"""A Python client for a Graticule site. It speaks REST only."""

from graticule_client.client import ApiError, Client, Job

__all__ = ["ApiError", "Client", "Job"]
