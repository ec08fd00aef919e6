import time
from pathlib import Path

import pytest

from pulumi_kops.agent import paths, pki, systemd
from pulumi_kops.agent.kube import certificates, kubelet
from tests.agent.support import Clock, make_ca

DAY = 86_400


@pytest.fixture
def issue():
    make_ca(Path(paths.CA))

    def keep(path=paths.KUBELET_CLIENT):
        pki.keep_issued(path, paths.CA, pki.Profile("/CN=x", "clientAuth"), "i-1")
        return Path(path).read_text()

    return keep


@pytest.mark.parametrize(("days", "renewed"), [(180, False), (245, True), (400, True)])
def test_a_certificate_is_renewed_months_before_it_expires(issue, monkeypatch, days, renewed):
    first = issue()
    monkeypatch.setattr(pki, "time", Clock(time.time() + days * DAY))

    assert (issue() != first) == renewed


def test_a_damaged_certificate_is_issued_again(issue):
    Path(paths.KUBELET_CLIENT).write_text(issue()[:300])

    assert "END CERTIFICATE" in issue()


def test_a_file_that_is_no_certificate_does_not_stop_the_report_of_the_others(issue):
    issue()
    Path(paths.PKI, "webhook-key.pem").write_text(pki.new_key())
    Path(paths.PKI, "binary.crt").write_bytes(b"0\x82\xff")

    assert list(certificates.expiry()) == ["ca.crt", "kubelet-client.pem"]


def test_machines_of_one_age_renew_on_different_days(issue, monkeypatch):
    issue()
    monkeypatch.setattr(pki, "time", Clock(time.time() + 213 * DAY))

    assert {pki.due([paths.KUBELET_CLIENT], f"i-{number}") for number in range(20)} == {True, False}


def test_the_kubelet_restarts_only_for_a_new_certificate_or_a_new_restore(issue, monkeypatch):
    restarts = []
    monkeypatch.setattr(systemd, "restart", restarts.append)
    issue(), issue(paths.KUBELET_SERVER)

    def restarted(*restores):
        restarts.clear()
        kubelet.keep_running(restores)
        return bool(restarts)

    assert [restarted(None), restarted(None)] == [True, False]
    assert [restarted("r1", None), restarted(), restarted("r1")] == [True, False, False]
    Path(paths.KUBELET_SERVER).unlink()
    issue(paths.KUBELET_SERVER)
    assert restarted("r1")
