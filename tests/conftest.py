import gc

import pytest

from tests.engine.fixtures import bare_api_server, inside_sandbox, sandbox

__all__ = ["bare_api_server", "inside_sandbox", "sandbox"]


@pytest.fixture(autouse=True, scope="module")
def _short_garbage_collections():
    """Each full collection would walk the SDKs' and moto's millions of objects again."""
    gc.freeze()
