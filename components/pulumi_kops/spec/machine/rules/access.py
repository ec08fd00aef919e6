"""Authentication and authorization."""

from collections.abc import Mapping

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.machine.host import FileAsset
from pulumi_kops.spec.machine.layers import files_of
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, repeats, rule

_SERVER = "spec.kubeAPIServer"


@rule("authorizationMode", "authorizationWebhookConfigFile")
def webhook_authorization_has_its_file(spec: Spec) -> Problems:
    server = spec.cluster.spec.kube_api_server
    if ("Webhook" in (server.authorization_mode or "")) != bool(
        server.authorization_webhook_config_file
    ):
        key = "Mode" if server.authorization_mode else "WebhookConfigFile"
        reason = "the Webhook mode and authorizationWebhookConfigFile need each other"
        yield Problem(
            f"{_SERVER}.authorization{key}", reason, "set both or neither", plannable=True
        )


@rule("fileAssets", "content", "roles", "path")
def authentication_files_can_be_read(spec: Spec) -> Problems:
    found: dict[Problem, None] = {}
    for group in spec.groups(*layout.SERVER_ROLES):
        found |= dict.fromkeys(_file_problems(spec, files_of(spec, group)))
    yield from found


def _file_problems(spec: Spec, files: Mapping[str, FileAsset]) -> Problems:
    server = spec.cluster.spec.kube_api_server
    if server.oidc_ca_file and server.oidc_ca_file not in files:
        yield Problem(
            f"{_SERVER}.oidcCAFile",
            "the certificate is copied into the API server's configuration, and no file asset of "
            "the control plane has this path",
            "add it to fileAssets, or delete the key to trust the public authorities",
            plannable=True,
        )
    own = server.authentication_config_file
    if own and own not in files and server.anonymous_auth is not None:
        reason = "only the file of authenticationConfigFile can say this"
        yield Problem(f"{_SERVER}.anonymousAuth", reason, "make it a file asset", plannable=True)


@rule()
def identities_are_mapped_once(spec: Spec) -> Problems:
    if not (aws := spec.cluster.spec.authentication.aws):
        return
    path = "spec.authentication.aws"
    for index, _ in repeats(each.arn.lower() for each in aws.identity_mappings):
        yield Problem(f"{path}.identityMappings[{index}].arn", "it is mapped twice", "keep one")
    if aws.identity_mappings and "MountedFile" in (aws.backend_mode or ""):
        yield Problem(
            f"{path}.backendMode",
            "identityMappings are the mounted file, so a ConfigMap of your own is not read",
            "move its mappings into identityMappings",
            warning=True,
        )
