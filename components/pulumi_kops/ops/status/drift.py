"""What a cluster can lose in AWS while its machines go on looking healthy."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator

from botocore.exceptions import ClientError
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from pulumi_kops.agent.protocol import split_url
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.token_keys import token_keys
from pulumi_kops.ops.status.conditions import Fault

_REFRESH = "Fix: run `pulumi up --refresh`."


def faults(cluster: Connection) -> list[Fault]:
    found: list[Fault] = []
    for check in (_queue, _token_keys, _twin_volumes):
        with ignoring("AccessDenied", "AccessDeniedException"):  # the rest is still worth having
            found += check(cluster)
    return found


def _queue(cluster: Connection) -> Iterator[Fault]:
    if name := cluster.settings.interruption_queue:
        try:
            cluster.aws.sqs.get_queue_url(QueueName=name)
        except ClientError as error:
            code = error.response["Error"]["Code"]
            if not code.endswith(("NonExistentQueue", "QueueDoesNotExist")):
                raise
            message = f"the queue {name} is gone, so interrupted machines are not drained"
            yield "QueueMissing", f"{message}. {_REFRESH}"


def _token_keys(cluster: Connection) -> Iterator[Fault]:
    if not (store := cluster.settings.discovery_store):
        return
    url, moduli = f"{store.rstrip('/')}/openid/v1/jwks", None
    bucket, key = split_url(url)
    trusted = token_keys(cluster.public_keys["sa.pub"]).values()
    own = {each.public_numbers().n for each in trusted if isinstance(each, RSAPublicKey)}
    with ignoring("NoSuchKey", "NoSuchBucket"):
        moduli = _moduli(cluster.aws.s3.get_object(Bucket=bucket, Key=key)["Body"].read())
    if own and moduli != own:
        state = "is gone" if moduli is None else "holds other token keys than the cluster's"
        yield (
            "TokenKeysWrong",
            f"{url} {state}, which breaks roles for service accounts. {_REFRESH}",
        )


def _moduli(published: bytes) -> set[int]:
    try:
        keys = json.loads(published)["keys"]
        return {int.from_bytes(base64.urlsafe_b64decode(key["n"] + "==")) for key in keys}
    except (ValueError, KeyError, TypeError):
        return set()


def _twin_volumes(cluster: Connection) -> Iterator[Fault]:
    ids = defaultdict(list)
    for volume in inventory.etcd_volumes(cluster.aws, cluster.name):
        ids[volume.etcd, volume.member].append(volume.id)
    for (etcd, member), twins in sorted(ids.items()):
        if len(twins) > 1:
            message = (
                f"member {member} of etcd {etcd} has the volumes {', '.join(twins)}, so its next "
                "machine will not boot. Fix: take the cluster's tags off the unused one."
            )
            yield "TwinVolumes", message
