"""A real S3 server, SeaweedFS, on loopback."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest

from tests.support.servers import until

KEY, SECRET = "dummy-key", "dummy-secret"
_PORTS = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
_IDENTITIES = [
    {"name": "headrace", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]},
    # Tests put objects without signing. Reading and listing need the key.
    {"name": "anonymous", "actions": ["Write"]},
]


class S3:
    bucket = "lake"

    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.variables = {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        """For a process that is to use it."""
        self.http = httpx.Client(base_url=f"{endpoint}/{self.bucket}/", timeout=None, trust_env=False)

    def put(self, key, content=b""):
        self.http.put(key, content=content).raise_for_status()


def without_aws(environment):
    """So that no account of whoever runs the tests is used."""
    for name in [name for name in environment if name.startswith("AWS_")]:
        del environment[name]


@contextmanager
def running_s3(folder, host="127.0.0.1"):
    if not shutil.which("weed"):
        (pytest.fail if os.environ.get("HEADRACE_TEST_S3") else pytest.skip)("SeaweedFS's `weed` is not on PATH.")
    ports = dict(zip(_PORTS, _free_ports(len(_PORTS)), strict=True))
    (folder / "identities.json").write_text(json.dumps({"identities": _IDENTITIES}))
    command = [
        *("weed", "server", "-s3", f"-ip={host}", f"-ip.bind={host}", "-master.telemetry=false"),
        *("-dir=.", "-s3.config=identities.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-volume.minFreeSpace=0"),
        *(f"{flag}={port}" for flag, port in ports.items()),
    ]
    log = folder / "weed.log"
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as process,
    ):
        s3 = S3(f"http://{host}:{ports['-s3.port']}")

        def takes_objects():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.HTTPError):
                s3.http.post(f"http://{host}:{ports['-filer.port']}/buckets/{s3.bucket}/")
                return s3.http.put("ready", content=b".").is_success

        try:
            until(takes_objects)
            yield s3
        finally:
            s3.http.close()
            process.kill()


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
