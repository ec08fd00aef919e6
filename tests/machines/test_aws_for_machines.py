"""The metadata service and the guard, on a loopback port. No machine boots."""

import contextlib
import json
import threading
from types import SimpleNamespace

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from werkzeug.serving import make_server
from werkzeug.test import Client

from pulumi_kops.sandbox.cloud.application import Account
from pulumi_kops.sandbox.machines.aws.guard import guarded
from pulumi_kops.sandbox.machines.aws.metadata import with_metadata
from pulumi_kops.sandbox.machines.network import METADATA_PORT

REGION = "us-east-1"
OURS = {"StringEquals": {"aws:ResourceTag/cluster": "ours"}}
STATEMENTS = [
    {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::store/*"},
    {"Effect": "Deny", "Action": "s3:*", "Resource": "arn:aws:s3:::store/secrets/*"},
    {
        "Effect": "Allow",
        "Action": "s3:ListBucket",
        "Resource": "arn:aws:s3:::store",
        "Condition": {"StringLike": {"s3:prefix": "open/*"}},
    },
    {"Effect": "Allow", "Action": "ec2:AttachVolume", "Resource": "*", "Condition": OURS},
]


@contextlib.contextmanager
def served(application):
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield server.port
    server.shutdown()


def client(service, port, keys):
    return boto3.client(
        service,
        REGION,
        endpoint_url=f"http://127.0.0.1:{port}",
        aws_access_key_id=keys["AccessKeyId"],
        aws_secret_access_key=keys["SecretAccessKey"],
        aws_session_token=keys["Token"],
        config=Config(proxies={}, retries={"total_max_attempts": 1}),
    )


@pytest.fixture(scope="module")
def aws():
    account = Account().serve_aws
    application = with_metadata(guarded(account))
    with served(account) as owner_port, served(application) as port:
        keys = {"AccessKeyId": "owner", "SecretAccessKey": "owner", "Token": None}
        iam, ec2, s3 = (client(name, owner_port, keys) for name in ("iam", "ec2", "s3"))
        iam.create_role(RoleName="worker", AssumeRolePolicyDocument="{}")
        policy = json.dumps({"Version": "2012-10-17", "Statement": STATEMENTS})
        iam.put_role_policy(RoleName="worker", PolicyName="own", PolicyDocument=policy)
        iam.create_instance_profile(InstanceProfileName="worker")
        iam.add_role_to_instance_profile(InstanceProfileName="worker", RoleName="worker")
        [instance] = ec2.run_instances(
            ImageId="ami-12345678", MinCount=1, MaxCount=1, IamInstanceProfile={"Name": "worker"}
        )["Instances"]
        ec2.create_tags(
            Resources=[instance["InstanceId"]], Tags=[{"Key": "cluster", "Value": "ours"}]
        )
        s3.create_bucket(Bucket="store")
        for key in ("open/a b+c", "secrets/keys"):
            s3.put_object(Bucket="store", Key=key, Body=b"content")
        yield SimpleNamespace(application=application, port=port, instance=instance, ec2=ec2)


def ask(aws, method, path, headers):
    link = {"REMOTE_ADDR": aws.instance["PrivateIpAddress"], "SERVER_PORT": str(METADATA_PORT)}
    options = {"method": method, "headers": headers, "environ_overrides": link}
    return Client(aws.application).open(f"/latest/{path}", **options)


def metadata(aws, path):
    token = ask(aws, "PUT", "api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"}).text
    return ask(aws, "GET", path, {"X-aws-ec2-metadata-token": token}).text


def as_instance(aws, service, **replaced):
    keys = json.loads(metadata(aws, "meta-data/iam/security-credentials/worker"))
    return client(service, aws.port, keys | replaced)


def test_metadata_needs_a_token(aws):
    assert ask(aws, "GET", "meta-data/instance-id", {}).status_code == 401
    assert metadata(aws, "meta-data/instance-id") == aws.instance["InstanceId"]


def test_sts_names_the_role_and_the_instance(aws):
    arn = as_instance(aws, "sts").get_caller_identity()["Arn"]

    assert arn == f"arn:aws:sts::123456789012:assumed-role/worker/{aws.instance['InstanceId']}"


@pytest.mark.parametrize(
    ("wrong", "code"),
    [
        ("SecretAccessKey", "SignatureDoesNotMatch"),
        ("Token", "InvalidClientTokenId"),
        ("AccessKeyId", "InvalidClientTokenId"),
    ],
)
def test_wrong_credentials_are_refused(aws, wrong, code):
    with pytest.raises(ClientError, match=code):
        as_instance(aws, "sts", **{wrong: "wrong"}).get_caller_identity()


def test_what_the_policy_allows_is_served(aws):
    s3 = as_instance(aws, "s3")

    assert s3.get_object(Bucket="store", Key="open/a b+c")["Body"].read() == b"content"
    assert s3.list_objects_v2(Bucket="store", Prefix="open/")["KeyCount"] == 1


@pytest.mark.parametrize(
    ("call", "arguments", "reason"),
    [
        ("get_object", {"Key": "secrets/keys"}, "explicit deny"),
        ("get_object", {"Key": "open/a b+c", "VersionId": "1"}, "s3:GetObjectVersion"),
        ("get_object", {"Key": "open/missing"}, "s3:ListBucket"),
        ("put_object", {"Key": "open/new"}, "s3:PutObject"),
        ("list_objects_v2", {"Prefix": "secrets/"}, "s3:ListBucket"),
    ],
)
def test_s3_denies_the_rest(aws, call, arguments, reason):
    with pytest.raises(ClientError, match=f"AccessDenied.*{reason}"):
        getattr(as_instance(aws, "s3"), call)(Bucket="store", **arguments)


def test_a_denial_has_the_form_of_its_service(aws):
    with pytest.raises(ClientError, match=r"\(AccessDeniedException\).*logs:CreateLogStream"):
        as_instance(aws, "logs").create_log_stream(logGroupName="group", logStreamName="stream")


def test_attaching_needs_the_tag_on_the_volume_too(aws):
    volume = aws.ec2.create_volume(AvailabilityZone=f"{REGION}a", Size=1)["VolumeId"]
    wish = {"VolumeId": volume, "InstanceId": aws.instance["InstanceId"], "Device": "/dev/xvdu"}
    ec2 = as_instance(aws, "ec2")
    with pytest.raises(ClientError, match=f"UnauthorizedOperation.*volume/{volume}"):
        ec2.attach_volume(**wish)

    aws.ec2.create_tags(Resources=[volume], Tags=[{"Key": "cluster", "Value": "ours"}])

    assert ec2.attach_volume(**wish)["State"] == "attaching"
