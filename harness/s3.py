"""A real S3-compatible server on loopback."""

import os
import sys
from contextlib import contextmanager, suppress
from unittest.mock import patch
from uuid import uuid4

import httpx
from s3fs import S3FileSystem

from harness.servers import Server


class S3(Server):
    def command(self):
        return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]

    def answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.endpoint}/moto-api/").is_success
        return False

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def environment(self):
        """What a process needs to use this server, and to look nowhere else for credentials."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @contextmanager
    def in_use(self):
        """Points this process, and those that it starts, at the server. Yields a client."""
        S3FileSystem.clear_instance_cache()
        with patch.dict(os.environ, self.environment):
            yield S3FileSystem(use_listings_cache=False)
        S3FileSystem.clear_instance_cache()


def new_bucket(client):
    client.mkdir(url := f"s3://bucket-{uuid4().hex}")
    return url
