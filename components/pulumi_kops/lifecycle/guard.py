"""Refuses, at preview, a stack that does not own the cluster and a change that would break it."""

import uuid
from typing import Any

import pulumi
from pulumi import dynamic
from semver import Version

from pulumi_kops.errors import KopsError
from pulumi_kops.lifecycle.step import Properties, readable_errors, show
from pulumi_kops.lifecycle.watchful import Watchful, prepare_to_look
from pulumi_kops.ops.access.account import Account, explained, signed_in_lately
from pulumi_kops.ops.access.handle import AccountHandle
from pulumi_kops.ops.guard import owner, places
from pulumi_kops.ops.guard.living import Living
from pulumi_kops.ops.guard.model import Facts
from pulumi_kops.ops.guard.owner import Owner
from pulumi_kops.ops.guard.places import Places
from pulumi_kops.ops.guard.refusals import refusals
from pulumi_kops.ops.guard.rotation import begin_stages
from pulumi_kops.ops.guard.sleep import NEVER_AWAKE


class ChangeGuardProvider(Watchful):
    """Its outputs add `claimed`, the owner's record, and `held`, the places that it ever took."""

    serialize_as_secret_always = False

    def vet(self, olds: Properties, news: Properties) -> dynamic.CheckResult:
        with readable_errors(news["facts"]["name"]):
            if "facts" in olds:
                found = _refusals(olds["facts"], _with_known_account(news, olds))
                return dynamic.CheckResult(news, [dynamic.CheckFailure("", it) for it in found])
            if news["facts"].get("asleep"):
                return dynamic.CheckResult(news, [dynamic.CheckFailure("", NEVER_AWAKE)])
            if not pulumi.contains_unknowns(news):
                aws, me = signed_in(news["account"]), _owner(news, "")
                owner.refuse_stranger(me, owner.recorded_owner(aws, me.cluster))
                owner.refuse_unrecorded_cluster(aws, me, news["bucket"])
                places.refuse_taken(aws, me, Places(**news["places"]), Places())
        return dynamic.CheckResult(news, [])

    def has_work(self, id_: str, olds: Properties, news: Properties) -> bool:
        if pulumi.contains_unknowns(news):
            return True
        with readable_errors(id_):
            aws, me = signed_in(news["account"]), _owner(news, _id_in(olds))
            recorded = owner.recorded_owner(aws, me.cluster)
            owner.refuse_stranger(me, recorded)
            places.refuse_taken(aws, me, Places(**news["places"]), _held(olds, news))
        prepare_to_look()  # for the rolls, while the engine compares everything else
        return bool(
            recorded != me
            or olds["account"] != news["account"]  # `delete` needs today's credentials
            or _judged(olds["judged"]) != _judged(news)
        )

    def create(self, props: Properties) -> dynamic.CreateResult:
        return dynamic.CreateResult(props["facts"]["name"], _claim({}, props))

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        claimed, old = _claim(_olds, _news), _olds.get("facts", {}).get("rotation", "")
        with readable_errors(_id):
            begin_stages(old, Facts(**_news["facts"]).rotation, _living(_id, _news))
        return dynamic.UpdateResult(claimed)

    def delete(self, _id: str, _props: Properties) -> None:
        if "claimed" in _props:
            with readable_errors(_id):
                aws = signed_in(_props["account"])
                _release(aws, Owner(**_props["claimed"]), Places(**_props["held"]))


class ChangeGuard(dynamic.Resource, module="kops", name="ChangeGuard"):
    judged: pulumi.Output[Properties | None]
    cleared: pulumi.Output[pulumi.Resource]
    """What depends on it is not touched until the change has been let through."""

    def __init__(
        self,
        name: str,
        inputs: dict[str, Any],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`inputs` has the `account`, `bucket`, `owner`, `facts`, `places` and `confirmed`."""
        super().__init__(ChangeGuardProvider(), name, inputs | {"judged": None}, opts)
        self.cleared = pulumi.Output.all(self.urn, self.id, self.judged, inputs).apply(
            lambda known: refuse_if_skipped(*known) or self
        )


def refuse_if_skipped(urn: str, id_: str, judged: Properties | None, news: Properties) -> Any:
    """Under --target, the engine calls no provider, and hands back the last update's outputs."""
    cluster = news["facts"]["name"]
    # The first release stored no outputs. Neither do Pulumi's mocks, whose ids are others.
    if _is_judged(judged, news) if judged else id_ != cluster:
        return
    with explained(cluster):
        found = _refusals(judged["facts"], news) if judged else []
    fix = f"Fix: run `pulumi up` without --target, or add --target '{urn}'."
    raise KopsError("\n".join(found) or f"the guard of {cluster} must see this change. {fix}")


def _is_judged(judged: Properties, news: Properties) -> bool:
    """Another patch release only rolls machines, and leaves nothing to remember."""
    (old, old_places), (new, new_places) = _judged(judged), _judged(news)
    was, wanted = (Version.parse(each.kubernetes_version) for each in (old, new))
    same_patch = new.model_copy(update={"kubernetes_version": old.kubernetes_version})
    return (old, old_places, was.minor) == (same_patch, new_places, wanted.minor)


def _refusals(old: Properties, news: Properties) -> list[str]:
    living = _living(old["name"], news)
    return refusals(Facts(**old), Facts(**news["facts"]), living, news["confirmed"], show)


def _living(cluster: str, inputs: Properties) -> Living:
    return Living(lambda: signed_in(inputs["account"]), cluster, inputs["bucket"])


def _claim(olds: Properties, news: Properties) -> Properties:
    me, wanted = _owner(news, _id_in(olds) or str(uuid.uuid4())), Places(**news["places"])
    with readable_errors(me.cluster):
        aws = signed_in(news["account"])
        owner.claim(aws, me)
        try:
            for store in wanted.stores:
                places.mark(aws, me, store, show)
        except Exception:
            if not _id_in(olds):  # the state will not keep this id
                _release(aws, me, wanted)
            raise
    return news | {
        "claimed": me.model_dump(),
        # Until destroy, since a store's files outlast the update that moves away from it.
        "held": (_held(olds, news) | wanted).model_dump(),
        "judged": {key: news[key] for key in ("facts", "places")},
    }


def _release(aws: Account, me: Owner, held: Places) -> None:
    for store in held.stores:
        places.unmark(aws, me, store)
    owner.release(aws, me)


def _judged(inputs: Properties) -> tuple[Facts, Places]:
    return Facts(**inputs["facts"]), Places(**inputs["places"])


def _owner(inputs: Properties, id_: str) -> Owner:
    return Owner(**inputs["owner"], id=id_)


def _id_in(outputs: Properties) -> str:
    return str(outputs.get("claimed", {}).get("id", ""))


def _held(olds: Properties, news: Properties) -> Places:
    """The first release kept no list, so there the spec's places count as the cluster's own."""
    return Places.model_validate(olds.get("held", news["places"]))


def _with_known_account(news: Properties, olds: Properties) -> Properties:
    """The provider's settings are unknown in a preview if they come from a changing resource."""
    if not pulumi.contains_unknowns([news["account"], news["bucket"]]):
        return news
    return news | {"account": olds["account"], "bucket": olds.get("bucket", news["bucket"])}


def signed_in(account: Properties) -> Account:
    return signed_in_lately(AccountHandle(**account))
