"""A DNS record."""

from collections.abc import Iterable
from xml.sax.saxutils import escape

from pulumi_kops.agent.aws.session import Session


def upsert(session: Session, zone_id: str, name: str, addresses: Iterable[str]) -> None:
    values = "".join(
        f"<ResourceRecord><Value>{escape(a)}</Value></ResourceRecord>" for a in addresses
    )
    body = (
        '<ChangeResourceRecordSetsRequest xmlns="https://route53.amazonaws.com/doc/2013-04-01/">'
        "<ChangeBatch><Changes><Change><Action>UPSERT</Action><ResourceRecordSet>"
        f"<Name>{escape(name)}</Name><Type>A</Type><TTL>10</TTL>"
        f"<ResourceRecords>{values}</ResourceRecords>"
        "</ResourceRecordSet></Change></Changes></ChangeBatch></ChangeResourceRecordSetsRequest>"
    )
    url = f"{session.url('route53')}/2013-04-01/hostedzone/{zone_id.rpartition('/')[2]}/rrset/"
    headers = {"content-type": "application/xml"}
    session.request("route53:ChangeResourceRecordSets", "POST", url, headers, body.encode()).close()
