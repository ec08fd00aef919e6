"""Deciding whether a request to join is granted."""

import hmac
import re
import secrets
import threading
import time
from collections.abc import Collection

from pulumi_kops.agent import records
from pulumi_kops.agent.aws import ec2
from pulumi_kops.agent.aws.session import AwsError, Session, xml
from pulumi_kops.agent.errors import AgentError
from pulumi_kops.agent.join.claim import CLAIM_HEADER, STS_BODY, Claim, JoinRequest, claim_hash

CHALLENGE_SECONDS = 60

_SIGNED = ("content-type", "host", "x-amz-date", "x-amz-security-token", CLAIM_HEADER)
_AUTHORIZATION = re.compile(
    rf"AWS4-HMAC-SHA256 Credential=[\w/-]+, SignedHeaders={';'.join(_SIGNED)}, Signature=\w+"
)
_CALLER = re.compile(r"arn:[a-z-]+:sts::(\d+):assumed-role/([^/]+)/(i-[0-9a-f]+)")


class Refused(AgentError):
    pass


class Challenges:
    """Handing one out takes no memory, so strangers cannot fill it."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)
        self._spent: dict[str, float] = {}
        self._lock = threading.Lock()

    def new(self) -> str:
        return self._sealed(f"{time.monotonic() + CHALLENGE_SECONDS}/{secrets.token_hex(16)}")

    def check(self, challenge: str) -> float:
        text = challenge.rpartition("/")[0]
        if not hmac.compare_digest(self._sealed(text).encode(), challenge.encode()):
            raise Refused("the request was made for another server, or is a replay")
        if (expiry := float(text.partition("/")[0])) < time.monotonic():
            raise Refused("the request has expired")
        if challenge in self._spent:
            raise Refused("the request is a replay")
        return expiry

    def spend(self, challenge: str) -> None:
        with self._lock:
            now = time.monotonic()
            expiry = self.check(challenge)
            self._spent = {key: end for key, end in self._spent.items() if end >= now}
            self._spent[challenge] = expiry

    def _sealed(self, text: str) -> str:
        return f"{text}/{hmac.digest(self._secret, text.encode(), 'sha256').hex()}"


class Verifier:
    def __init__(self, session: Session, cluster: str, roles: Collection[str]) -> None:
        self.challenges = Challenges()
        self._session = session
        self._cluster = cluster
        self._roles = roles

    def verify(self, request: JoinRequest) -> tuple[Claim, ec2.Instance]:
        """The instance comes from EC2. Of the claim, only the keys are taken on trust."""
        claim = records.loads(Claim, request.claim)
        if claim.cluster != self._cluster:
            raise Refused(f"the request is for another cluster, {claim.cluster!r}")
        self.challenges.check(claim.challenge)
        instance_id = self._signer(request)
        self.challenges.spend(claim.challenge)
        if claim.node != instance_id:
            raise Refused(f"{instance_id} claims another node's name, {claim.node!r}")
        instance = ec2.instance(self._session, instance_id)
        if not instance:
            raise Refused(f"EC2 knows no instance {instance_id}")
        if instance.cluster != self._cluster:
            raise Refused(f"{instance_id} belongs to another cluster")
        if instance.state != "running":
            raise Refused(f"{instance_id} is {instance.state}, not running")
        if instance.role != "Node":
            raise Refused(f"{instance_id} has another role than Node")
        return claim, instance

    def _signer(self, request: JoinRequest) -> str:
        proof = request.proof
        covers = proof.get(CLAIM_HEADER) == claim_hash(request.claim)
        if not (covers and _AUTHORIZATION.fullmatch(proof.get("authorization", ""))):
            raise Refused("the signature does not cover the request")
        # The host, the path and the body are ours, so this can be no other call.
        headers = {name: proof[name] for name in (*_SIGNED, "authorization") if name != "host"}
        url = f"{self._session.url('sts')}/"
        try:
            reply = self._session.send("sts:GetCallerIdentity", "POST", url, headers, STS_BODY)
        except AwsError as error:
            if error.passing:
                raise
            raise Refused(f"STS rejects the signature: {error.code}") from None
        arn = xml(reply).findtext(".//Arn", "")
        caller = _CALLER.fullmatch(arn)
        if not caller or caller[1] != self._session.imds.identity.account_id:
            raise Refused(f"{arn} is not an instance of this account")
        if caller[2] not in self._roles:
            raise Refused(f"{caller[3]} has another role, {caller[2]}, which may not join")
        return caller[3]
