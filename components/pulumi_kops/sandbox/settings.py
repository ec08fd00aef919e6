"""Where one sandbox's parts are. Its plugins and its `pulumi` launcher read this too."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from pulumi_kops.sandbox.programs import NO_PROGRAMS, Build, Programs

FOLDER_VARIABLE = "PULUMI_KOPS_SANDBOX"
ACCESS_KEY = "sandbox"
_FILE = "settings.json"


@dataclass(frozen=True)
class Settings:
    tools: Path
    work: Path  # removed when the sandbox ends
    aws_port: int
    proxy_port: int
    programs: Programs = NO_PROGRAMS

    @classmethod
    def from_environment(cls) -> Self:
        work = Path(os.environ[FOLDER_VARIABLE])
        saved = json.loads((work / _FILE).read_text())
        builds = (Build(Path(own["path"]), own["version"]) for own in saved["programs"]["builds"])
        ports = saved["aws_port"], saved["proxy_port"]
        return cls(Path(saved["tools"]), work, *ports, Programs(tuple(builds)))

    def save(self) -> None:
        for folder in (self.logs, self.temporary):
            folder.mkdir()
        (self.work / _FILE).write_text(json.dumps(asdict(self), default=str))

    @property
    def aws_endpoint(self) -> str:
        return f"http://127.0.0.1:{self.aws_port}"

    @property
    def proxy(self) -> str:
        return f"http://127.0.0.1:{self.proxy_port}"

    @property
    def logs(self) -> Path:
        return self.work / "logs"

    @property
    def temporary(self) -> Path:
        return self.work / "tmp"

    @property
    def pulumi_home(self) -> Path:
        return self.work / "pulumi-home"

    @property
    def plugin_socket(self) -> Path:
        return self.work / "plugins.socket"

    @property
    def state(self) -> Path:
        return self.work / "state"

    @property
    def kubeconfig(self) -> Path:
        """Takes the place of the user's own kubeconfig, and starts out absent."""
        return self.work / "kubeconfig"

    @property
    def cache(self) -> Path:
        """Data derived from the installed tools and SDKs; safe to delete."""
        return self.tools / "derived"

    @property
    def chart_authority(self) -> Path:
        """The CA of the charts' sites, which only a real Kubernetes provider is told to trust."""
        return self.work / "chart-sites.crt"

    def program(self, name: str, version: str = "") -> Path:
        """The user's own, of that minor version if there is a choice, or else the sandbox's."""
        return self.programs.find(name, version) or self.tools / "bin" / name

    def aws_environment(self) -> dict[str, str]:
        """Keeps any AWS SDK away from real endpoints, real credentials and instance metadata."""
        return {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": ACCESS_KEY,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
            "AWS_ENDPOINT_URL": self.aws_endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": self.proxy,  # which refuses it
        }

    def proxy_environment(self) -> dict[str, str]:
        """Sends all that is not for loopback to the sandbox's proxy, which knows no outside."""
        variables = {
            "HTTP_PROXY": self.proxy,
            "HTTPS_PROXY": self.proxy,
            "NO_PROXY": "127.0.0.1,localhost",
        }
        return variables | {name.lower(): value for name, value in variables.items()}
