"""Loading the AWS SDK file by file. Each test needs a process in which it is not loaded yet."""

import subprocess
import sys
import textwrap

PRELUDE = """
import sys
import pulumi_aws as aws
from pulumi_kops.sdk.files import load_file_by_file

def files(service):
    prefix = f"pulumi_aws.{service}."
    return sorted(name.removeprefix(prefix) for name in sys.modules if name.startswith(prefix))

load_file_by_file(aws.autoscaling, aws.ebs, aws.kms, aws.sqs)
"""


def printed(program, prelude=PRELUDE):
    command = [sys.executable, "-c", prelude + textwrap.dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_name_loads_only_its_own_file():
    assert printed("""
        aws.sqs.RedrivePolicy, aws.sqs.QueuePolicyArgs, aws.sqs.get_queue_output
        print(*(name for name in files("sqs") if name not in ("_enums", "_inputs", "outputs")))
    """) == ["get_queue queue_policy redrive_policy"]


def test_every_name_is_what_the_whole_service_has():
    assert printed("""
        for service in (aws.autoscaling, aws.kms):
            whole = {"__name__": service.__name__, "__package__": service.__name__}
            exec(open(service.__file__).read(), whole)  # which imports every file, one by one
            public = {name for name in whole if not name.startswith("_")} - {"typing"}
            print(len(public) > 20, all(getattr(service, name) is whole[name] for name in public))
    """) == ["True True", "True True"]


def test_a_file_that_the_program_imports_does_not_hide_its_function():
    assert printed("""
        from pulumi_aws.sqs.get_queue import GetQueueResult
        print(aws.sqs.get_queue.__name__, aws.sqs.GetQueueResult is GetQueueResult)
    """) == ["get_queue True"]


def test_other_ways_in_find_the_whole_service():
    assert printed("""
        from pulumi_aws.sqs import *
        print(RedrivePolicy is aws.sqs.RedrivePolicy, "Alias" in dir(aws.kms))
        print(GetQueuesResult.__name__, hasattr(aws.ebs, "Nonsense"))
    """) == ["True True", "GetQueuesResult False"]


def test_importing_the_cluster_loads_no_service_and_no_client():
    assert printed("""
        from pulumi_kops import Cluster
        print(*(name for name in sys.modules if name.endswith("._inputs") and name.count(".") > 1))
        print(*{"botocore.session", "requests", "pulumi_kops.lifecycle"} & sys.modules.keys())
    """) == ["", ""]


def test_the_dynamic_providers_need_no_spec():
    assert printed("""
        import pulumi_kops.lifecycle
        print("pulumi_kops.spec" in sys.modules)
    """) == ["False"]
