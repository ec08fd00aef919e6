"""Runs in a pod. Like most programs, it reads its token and the CA's certificates only once.

Each request stores how all the earlier ones went, so that the tally outlives the pod. When it is
told to stop, it goes on until one more has passed.
"""

import collections
import http.client
import json
import os
import signal
import socket
import ssl
import time
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.load_verify_locations(ACCOUNT / "ca.crt")
headers = {
    "Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}",
    "Content-Type": "application/apply-patch+yaml",
}
name, tally = socket.gethostname(), collections.Counter()
stopping = []
signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
while True:
    metadata = {"name": name, "labels": {"app": "token-user"}}
    data = {"tally": json.dumps(tally)}
    body = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    api = http.client.HTTPSConnection(host, timeout=10, context=context)
    try:
        path = f"/api/v1/namespaces/default/configmaps/{name}?fieldManager=pod"
        api.request("PATCH", path, body, headers)
        answer = api.getresponse()
        outcome = "ok" if answer.status < 300 else answer.read().decode()
    except (OSError, http.client.HTTPException) as error:
        outcome = f"no answer: {error!r}"
    api.close()
    tally[outcome if outcome == "ok" else f"{time.strftime('%T')} {name}: {outcome}"] += 1
    print(outcome, flush=True)
    if stopping and outcome == "ok":
        break
    time.sleep(1)
