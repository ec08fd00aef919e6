"""Defining the AWS SDK's types on demand, each time in a new process."""

import textwrap

from tests.sdk.test_files import printed

DEFINED = """
def defined(file):
    own = vars(sys.modules[f"pulumi_aws.autoscaling.{file}"])
    return sorted(name for name, each in own.items() if name.startswith(("Tag", "Policy", "Group")))
"""
# All that the SDK works out from annotations, for a resource and every type below it
DESCRIBE = """
import typing
from pulumi import _types

def below(hint):
    if _types.is_input_type(hint) or _types.is_output_type(hint):
        read = _types.input_type_types if _types.is_input_type(hint) else _types.output_type_types
        return hint.__module__, hint.__name__, {key: below(it) for key, it in read(hint).items()}
    return [below(each) for each in typing.get_args(hint)] or str(hint)

service = aws.autoscaling
print(below(service.GroupArgs))
print({key: below(each) for key, each in _types.resource_types(service.Group).items()})
print(sorted(typing.get_type_hints(service.Group._internal_init)))
print([name for each in (service, service.outputs) for name in dir(each) if name[0] != '_'])
"""


def test_a_resource_brings_only_the_types_that_it_names():
    inputs, outputs = printed(
        DEFINED
        + textwrap.dedent("""
            aws.autoscaling.Tag
            print(*defined("_inputs"))
            aws.autoscaling.outputs.TagTag
            print(*defined("outputs"))
        """)
    )

    assert (inputs, outputs) == ("TagTagArgs TagTagArgsDict", "TagTag")


def test_the_sdk_sees_the_same_types_as_with_the_whole_service_loaded():
    whole = printed(DESCRIBE, prelude="import pulumi_aws as aws\n")

    assert "GroupMixedInstancesPolicyLaunchTemplateOverrideArgs" in whole[0]
    assert printed(DESCRIBE) == whole


def test_a_program_may_name_a_type_in_any_of_the_usual_ways():
    assert printed("""
        from pulumi_aws.autoscaling import GroupTagArgs
        from pulumi_aws.autoscaling._inputs import GroupTagArgs as Private
        from pulumi_aws.autoscaling.outputs import GroupTag
        print(GroupTagArgs is Private, GroupTag is aws.autoscaling.outputs.GroupTag)
        print(GroupTagArgs(key="a", value="b", propagate_at_launch=True).value)
        print(aws.autoscaling.Metric.GROUP_MIN_SIZE.value, *files("autoscaling"))
    """) == ["True True", "b", "GroupMinSize _enums _inputs outputs"]


def test_a_file_of_types_that_holds_more_than_classes_is_loaded_whole(tmp_path):
    (tmp_path / "service").mkdir()
    (tmp_path / "service/__init__.py").touch()
    (tmp_path / "service/_inputs.py").write_text(
        "__all__ = ['OneArgs', 'OneArgsDict']\nclass OneArgs: pass\nOneArgsDict = dict\n"
    )

    assert printed(f"""
        from pulumi_kops.sdk.types import define_types_on_demand
        sys.path.append({str(tmp_path)!r})
        import service
        define_types_on_demand(service)
        from service._inputs import *
        print(OneArgs.__name__, OneArgsDict.__name__)
    """) == ["OneArgs dict"]
