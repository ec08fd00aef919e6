"""Fixtures for any test that needs the sandbox.

Only the top conftest.py imports them: a module that did so too would start a sandbox of its own.
"""

import os
from unittest import mock

import pytest


@pytest.fixture(scope="session")
def sandbox():
    """One mock account for the whole run, so give clusters and stacks names of their own."""
    from pulumi_kops.sandbox.session import open_sandbox

    with open_sandbox() as started:
        yield started


@pytest.fixture
def inside_sandbox(sandbox):
    """The same, with this process's environment set as a command's would be."""
    with mock.patch.dict(os.environ, sandbox.environment, clear=True):
        yield sandbox


@pytest.fixture(scope="session")
def bare_api_server(sandbox):
    """A real API server that belongs to no cluster, with an administrator's `kubeconfig`."""
    from pulumi_kops.sandbox.fleet.apiserver import api_server

    with api_server(sandbox.settings) as server:
        yield server
