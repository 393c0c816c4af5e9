import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.support.s3 import running_s3

CODE = b"import sys; print(sys.argv[1:])"


@pytest.fixture
def project(project):
    for name in [name for name in project.environment if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        del project.environment[name]
    return project


def script(project, key, url):
    body = {"python_file": url, "parameters": [key]}
    return project.task(key, [], spark_python_task=body, existing_cluster_id="any")


def test_a_script_runs_from_s3(project, tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as s3:
        s3.put("code/a b.py", CODE)
        project.environment |= s3.variables
        project.define(script(project, "a", "s3://lake/code/a b.py"), script(project, "b", "s3://lake/absent.py"))
        tasks = project.run(status=1)
    assert tasks["a"]["output"]["logs"] == "['a']\n"
    assert tasks["b"]["status"]["termination_details"]["code"] == "RESOURCE_NOT_FOUND"


class Blobs(BaseHTTPRequestHandler):
    """The one request that Azure's and Google's stores have in common."""

    def do_GET(self):
        self.server.paths.append(self.path.replace("%2F", "/").replace("%2E", "."))
        self.send_response(200)
        self.send_header("Content-Length", str(len(CODE)))
        self.send_header("ETag", '"1"')
        self.send_header("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
        self.end_headers()
        self.wfile.write(CODE)


def test_a_script_runs_from_azure_and_from_google(project):
    with HTTPServer(("127.0.0.1", 0), Blobs) as server:
        server.paths, url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, daemon=True).start()
        key = {"gcs_base_url": url, "disable_oauth": True, "client_email": "", "private_key": "", "private_key_id": ""}
        project.environment |= {
            "AZURE_STORAGE_ENDPOINT": url,
            "AZURE_STORAGE_TOKEN": "dummy",
            "GOOGLE_BASE_URL": url,
            "GOOGLE_SERVICE_ACCOUNT_KEY": json.dumps(key),
        }
        project.define(
            script(project, "azure", "abfss://code@account.dfs.core.windows.net/jobs/a.py"),
            script(project, "google", "gs://bucket/jobs/g.py"),
        )
        tasks = project.run()
        server.shutdown()
    assert [tasks[key]["output"]["logs"] for key in ("azure", "google")] == ["['azure']\n", "['google']\n"]
    assert sorted(server.paths) == ["/bucket/jobs/g.py", "/code/jobs/a.py"]


def test_without_credentials_the_variables_are_named(project):
    # Should the check ever go, these keep every request on this host.
    closed = "http://127.0.0.1:9"
    project.environment |= {"AWS_ENDPOINT_URL": closed, "HTTP_PROXY": closed, "HTTPS_PROXY": closed}
    project.define(script(project, "a", "s3://lake/a.py"))
    assert "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" in project.run(status=1)["a"]["output"]["error"]
