"""A client for Tenfold."""

from tenfold_client.client import Client
from tenfold_client.job import Job

__all__ = ["Client", "Job"]
