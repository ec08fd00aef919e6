"""Runs on a machine before containerd, and adds what containerd needs inside a namespace.

containerd 1.7 replaces a plugin's whole table with an imported one, so the agent's is repeated.
"""

import json
import tomllib
from pathlib import Path

CRI = "io.containerd.grpc.v1.cri"


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def main(folder: Path) -> None:
    cri = tomllib.loads((folder / "config.toml").read_text()).get("plugins", {}).get(CRI, {})
    cri |= {"restrict_oom_score_adj": True, "disable_apparmor": True}
    bridge = {"bin_dir": "/opt/cni/bin", "conf_template": "/etc/sandbox/bridge.template"}
    cri["cni"] = bridge | cri.get("cni", {})
    lines = ["version = 2", f'[plugins."{CRI}"]', *(f"{k} = {toml(v)}" for k, v in cri.items())]
    (folder / "conf.d").mkdir(exist_ok=True)
    (folder / "conf.d/sandbox.toml").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path("/etc/containerd"))
