"""Finds what is left to do in a cluster whose spec is as it was.

That takes a dozen calls, and the workers' roll asks for it when nothing else is left to wait for.
A preview changes nothing, so there the search may begin sooner.
"""

import json
from multiprocessing.pool import AsyncResult, ThreadPool

from pulumi_kops.lifecycle.step import Properties, connected
from pulumi_kops.ops.roll import updates

_BEGUN: dict[str, AsyncResult[list[str]]] = {}


def begin_search(inputs: Properties) -> None:
    pool = ThreadPool(1)  # unlike an executor's, its thread holds up no exit
    _BEGUN[_question(inputs)] = pool.apply_async(_search, [inputs])
    pool.close()


def unfinished_work(inputs: Properties) -> list[str]:
    begun = _BEGUN.pop(_question(inputs), None)
    return begun.get() if begun else _search(inputs)


def _search(inputs: Properties) -> list[str]:
    with connected(inputs) as cluster:
        return updates.unfinished(cluster, automatic=inputs["automatic"])


def _question(inputs: Properties) -> str:
    return json.dumps([inputs["handle"], inputs["automatic"]], sort_keys=True, default=str)
