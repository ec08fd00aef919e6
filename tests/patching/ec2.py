"""EC2's images and tags, and ELB's tags, with its limits and its refusals."""

from collections import Counter
from fnmatch import fnmatchcase

from botocore import xform_name
from botocore.exceptions import ClientError

from tests.ops.fake_aws import tag_list

CANONICAL, OWN, STRANGER = "099720109477", "123456789012", "666666666666"
VPC = "vpc-1"


def noble(stamp, architecture="amd64"):
    return f"ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-{architecture}-server-{stamp}"


def refusal(code, message=""):
    return ClientError({"Error": {"Code": code, "Message": message}}, "")


class Ec2:
    def __init__(self):
        self.images, self.parameters, self.calls = [], {}, Counter()
        self.tags, self.vanishing = {}, set()
        self.templates, self.groups, self.names = {}, {}, {}

    def answer(self, name, arguments):
        self.calls[name] += 1
        return getattr(self, xform_name(name))(**arguments) or {}

    def publish(self, name, owner=CANONICAL, **more):
        """Each is made later than those before it."""
        image = {
            "ImageId": f"ami-{len(self.images):017x}",
            "Name": name,
            "OwnerId": owner,
            "Architecture": "arm64" if "arm64" in name else "x86_64",
            "State": "available",
            "CreationDate": f"2026-12-01T00:00:{len(self.images):02}.000Z",
        }
        self.images.append(image | more)
        return image["ImageId"]

    def describe_images(self, Filters, IncludeDeprecated=False, Owners=()):
        [(field, values)] = ((each["Name"], each["Values"]) for each in Filters)
        key = {"image-id": "ImageId", "name": "Name"}[field]
        owners = [OWN if each == "self" else each for each in Owners]
        return {
            "Images": [
                each
                for each in self.images
                if any(fnmatchcase(each[key], value) for value in values)
                and (not owners or each["OwnerId"] in owners)
                and (IncludeDeprecated or "DeprecationTime" not in each)
            ]
        }

    def get_parameter(self, Name, **_):
        if Name not in self.parameters:
            raise refusal("ParameterNotFound")
        return {"Parameter": {"Value": self.parameters[Name]}}

    def _page(self, prefix, kind, Filters, MaxResults, NextToken="0", **_):
        wanted = [(f["Name"][4:], f["Values"]) for f in Filters if f["Name"].startswith("tag:")]
        every = [
            {f"{kind}Id": id_, "TagSet" if prefix == "eni-" else "Tags": tag_list(tags)}
            for id_, tags in self.tags.items()
            if id_.startswith(prefix) and all(tags.get(key) in values for key, values in wanted)
        ]
        end = int(NextToken) + MaxResults
        more = {"NextToken": str(end)} if end < len(every) else {}
        return {f"{kind}s": every[int(NextToken) : end], **more}

    def describe_instances(self, **asked):
        page = self._page("i-", "Instance", **asked)
        launched = [each | {"VpcId": VPC} for each in page.pop("Instances")]
        return {"Reservations": [{"Instances": launched}], **page}

    def describe_security_groups(self, **asked):
        found = self._page("sg-", "SecurityGroup", **asked)["SecurityGroups"]
        return {
            "SecurityGroups": [
                each
                | {
                    "GroupId": each["SecurityGroupId"],
                    "GroupName": self.names[each["SecurityGroupId"]],
                }
                for each in found
            ]
        }

    def _ids(self, prefix):
        return [id_ for id_ in self.tags if id_.startswith(prefix)]

    def describe_load_balancers(self):
        """The answers of both of ELB's APIs in one."""
        return {
            "LoadBalancerDescriptions": [
                {"LoadBalancerName": name, "VPCId": VPC} for name in self._ids("classic-")
            ],
            "LoadBalancers": [{"LoadBalancerArn": arn, "VpcId": VPC} for arn in self._ids("nlb-")],
        }

    def describe_target_groups(self):
        return {"TargetGroups": [{"TargetGroupArn": arn, "VpcId": VPC} for arn in self._ids("tg-")]}

    def _balancers(self, most, LoadBalancerNames=(), ResourceArns=()):
        assert all(name.startswith("classic-") for name in LoadBalancerNames)
        assert not any(arn.startswith("classic-") for arn in ResourceArns)
        ids = [*LoadBalancerNames, *ResourceArns]
        assert 0 < len(ids) <= most
        if self.vanishing.intersection(ids):
            raise refusal("LoadBalancerNotFound")
        return ids

    def describe_tags(self, **named):
        key = "ResourceArn" if "ResourceArns" in named else "LoadBalancerName"
        ids = self._balancers(20, **named)
        return {"TagDescriptions": [{key: id_, "Tags": tag_list(self.tags[id_])} for id_ in ids]}

    def add_tags(self, Tags, **named):
        self.create_tags(self._balancers(1, **named), Tags)

    def remove_tags(self, Tags=(), TagKeys=(), **named):
        [id_] = self._balancers(1, **named)
        for key in (*TagKeys, *(each["Key"] for each in Tags)):
            del self.tags[id_][key]

    def describe_volumes(self, **asked):
        return self._page("vol-", "Volume", **asked)

    def describe_network_interfaces(self, **asked):
        return self._page("eni-", "NetworkInterface", **asked)

    def describe_snapshots(self, **asked):
        return self._page("snap-", "Snapshot", **asked)

    def describe_auto_scaling_groups(self, **_):
        return {"AutoScalingGroups": list(self.groups.values())}

    def describe_launch_template_versions(self, LaunchTemplateId, Versions):
        tags = tag_list(self.templates[LaunchTemplateId][int(Versions[0]) - 1])
        data = {"TagSpecifications": [{"ResourceType": "instance", "Tags": tags}]}
        version = {"VersionNumber": int(Versions[0]), "LaunchTemplateData": data}
        return {"LaunchTemplateVersions": [version]}

    def _existing(self, ids):
        assert len(ids) <= 1000
        if gone := sorted(self.vanishing.intersection(ids)):
            raise refusal("InvalidVolume.NotFound", f"The volume '{gone[0]}' does not exist.")
        return [self.tags[each] for each in ids]

    def create_tags(self, Resources, Tags):
        for tags in self._existing(Resources):
            tags |= {each["Key"]: each["Value"] for each in Tags}
            assert sum(not key.startswith("aws:") for key in tags) <= 50

    def delete_tags(self, Resources, Tags):
        assert Tags, "EC2 would delete every tag"
        for tags in self._existing(Resources):
            for each in Tags:
                if tags.get(each["Key"]) == each["Value"]:
                    del tags[each["Key"]]
