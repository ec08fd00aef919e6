"""Fetch the agent and its config from S3, check them, and become the agent.

User data carries this script, so it is short and stands alone.
"""

import hashlib
import hmac
import json
import os
import sys
import time
import urllib.request as web
from pathlib import Path
from urllib.parse import quote, urlsplit

DIRECT = web.build_opener(web.ProxyHandler({}))


def metadata(path: str) -> str:
    base = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254")
    base = base.rstrip("/") + "/latest/"
    ttl = {"X-aws-ec2-metadata-token-ttl-seconds": "60"}
    token = DIRECT.open(web.Request(base + "api/token", None, ttl, method="PUT"), timeout=5).read()
    request = web.Request(base + path, None, {"X-aws-ec2-metadata-token": token.decode()})
    return str(DIRECT.open(request, timeout=5).read().decode())


def fetch(boot: dict[str, str], key: str, version: str) -> bytes:
    roles = "meta-data/iam/security-credentials/"
    keys = json.loads(metadata(roles + metadata(roles).strip()))
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    base = f"{endpoint.rstrip('/')}/{boot['bucket']}" if endpoint else boot["url"]
    url = urlsplit(f"{base}/{quote(key)}?versionId={quote(version, safe='')}")
    now, nothing = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256().hexdigest()
    headers = {
        "host": url.netloc,
        "x-amz-content-sha256": nothing,
        "x-amz-date": now,
        "x-amz-security-token": keys["Token"],
    }
    names, lines = ";".join(headers), "".join(f"{k}:{v}\n" for k, v in headers.items())
    request = "\n".join(["GET", url.path, url.query, lines, names, nothing])
    scope = f"{now[:8]}/{boot['region']}/s3/aws4_request"
    text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    signature = f"AWS4{keys['SecretAccessKey']}".encode()
    for part in [*scope.split("/"), text]:
        signature = hmac.digest(signature, part.encode(), "sha256")
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={keys['AccessKeyId']}/{scope}, "
        f"SignedHeaders={names}, Signature={signature.hex()}"
    )
    return bytes(web.urlopen(web.Request(url.geturl(), None, headers), timeout=30).read())


def main(home: Path) -> None:
    boot = json.loads((home / "boot.json").read_text())
    os.environ.update(boot["environment"])
    for path, stored in (home / "agent.pyz", boot["agent"]), (home / "config.json", boot["config"]):
        if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == stored["sha256"]:
            continue
        source = f"s3://{boot['bucket']}/{stored['key']}"
        try:
            content = fetch(boot, stored["key"], stored["version"])
        except OSError as error:
            sys.exit(f"ERROR bootstrap: cannot fetch {source}: {error}")
        if hashlib.sha256(content).hexdigest() != stored["sha256"]:
            sys.exit(f"ERROR bootstrap: {source} has the wrong checksum")
        path.touch(0o600)
        path.write_bytes(content)
    os.execv(sys.executable, [sys.executable, f"{home}/agent.pyz", "boot"])


if __name__ == "__main__":
    main(Path(__file__).parent)
