"""Serves the release files."""

from http.server import SimpleHTTPRequestHandler
from typing import Any

from pulumi_kops.sandbox.httpd import Quiet
from pulumi_kops.sandbox.machines.image.kubernetes import BUILDS


class Files(Quiet, SimpleHTTPRequestHandler):
    def copyfile(self, source: Any, outputfile: Any) -> None:
        self.connection.sendfile(source)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """The status line is what reaches the user, through the agent's log."""
        versions = " and ".join(BUILDS)
        super().send_error(code, f"the sandbox lacks this file; its Kubernetes is {versions}")
