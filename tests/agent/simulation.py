"""A model of etcd's membership rules and of the bucket, for running real `Member`s in any order.

Every call is a point at which the agent may be killed, or another machine may act first.
"""

import itertools
import json
import shutil
from contextlib import suppress
from dataclasses import dataclass, field

from pulumi_kops.agent.aws.s3 import Stored
from pulumi_kops.agent.errors import Waiting
from pulumi_kops.agent.etcd import restore
from pulumi_kops.agent.etcd.client import Endpoint, Listed, Status
from pulumi_kops.agent.etcd.member import Member
from pulumi_kops.agent.etcd.server import EtcdServer
from pulumi_kops.agent.etcd.volumes import Seat
from pulumi_kops.agent.https import HttpError


class Killed(BaseException):
    pass


@dataclass
class Raft:
    id: str
    content: str
    members: dict = field(default_factory=dict)


class World:
    def __init__(self, folder, clock):
        self.folder, self.clock = folder, clock
        self.objects, self.rafts, self.machines = {}, {}, {}
        self.ids = map(str, itertools.count(1))
        self.interrupt = lambda: None
        self.served = []
        """The clusters that a member has called healthy, in order."""

    def read(self, kind, key):
        self.interrupt()
        return self.objects.get(key)

    def swap(self, key, record, etag):
        self.interrupt()
        won = (self.objects[key].etag if key in self.objects else None) == etag
        if won:
            self.put(key, record)
        self.interrupt()
        return won

    def put(self, key, record):
        self.objects[key] = Stored(record, repr(record), self.clock.now)

    def launch(self, name):
        self.machines[name] = Server(self, name)

    def kill(self, name):
        del self.machines[name]

    def wipe(self, name):
        self.machines.pop(name, None)
        shutil.rmtree(self.folder / name)

    def step(self, name):
        """One turn of a machine's agent: what it is waiting for, or None if it is healthy."""
        server = self.machines[name]
        try:
            with suppress(Waiting):
                restore.serve_request(self, {"main": server.member})
            server.member.converge()
        except (Waiting, HttpError) as waiting:
            return str(waiting)
        if server.raft and server.raft not in self.served:
            self.served.append(server.raft)
        return None

    def settle(self):
        for _ in range(20):
            waits = {name: self.step(name) for name in list(self.machines)}
        return {name: text for name, text in waits.items() if text}

    def found(self, generation, name, content):
        raft = self.rafts[generation] = Raft(generation, content)
        own = next(self.ids)
        raft.members[own] = Listed(own, name, Endpoint("main", name, "").peer_url, False)
        return own


class Server(EtcdServer):
    def __init__(self, world, name):
        (world.folder / name).mkdir(exist_ok=True)
        super().__init__(Seat("main", name, f"vol-{name}", world.folder / name), {})
        self.world, self.running, self.raft, self.id = world, None, None, None
        self.endpoint = Api(world, name)
        self.member = Member(self, world, self._peers, self._unpack)

    def _peers(self):
        return [Api(self.world, name) for name in self.world.machines if name != self.seat.member]

    def _unpack(self, url, _, generation):
        self.world.interrupt()
        if "damaged" in url:
            raise restore.Unusable(f"{url} is damaged")
        self._write_log(generation, generation, self.world.found(generation, self.seat.member, url))

    def _log(self, generation):
        return self.folder(generation) / "member/wal/0.wal"

    def _write_log(self, generation, raft, own):
        self._log(generation).parent.mkdir(parents=True, exist_ok=True)
        self._log(generation).write_text(json.dumps([raft, own]))

    def run(self, generation, peers=None, *, new=False):
        self.world.interrupt()
        if not self.has_data(generation) and new:
            assert generation not in self.world.rafts, "one generation was founded twice"
            self._write_log(
                generation, generation, self.world.found(generation, self.seat.member, "")
            )
        elif not self.has_data(generation):
            raft = self.world.rafts[generation]
            own = next(
                (m for m in raft.members.values() if m.peer_url == self.endpoint.peer_url), None
            )
            if not (peers and own):
                return
            assert not own.name, "a member came back under its id with an empty log"
            raft.members[own.id] = Listed(own.id, self.seat.member, own.peer_url, own.learner)
            self._write_log(generation, generation, own.id)
        raft, self.id = json.loads(self._log(generation).read_text())
        self.running, self.raft = generation, self.world.rafts[raft]

    def leave_unless(self, generation):
        if self.running != generation:
            self.stop()

    def stop(self):
        self.running = self.raft = None

    def complaint(self):
        return ""


class Api:
    def __init__(self, world, member):
        self.world, self.member = world, member
        self.peer_url = Endpoint("main", member, "").peer_url

    def _server(self):
        self.world.interrupt()
        server = self.world.machines.get(self.member)
        return server if server and server.raft and server.id in server.raft.members else None

    def _has_quorum(self, raft):
        voters = {id for id, each in raft.members.items() if not each.learner}
        up = {each.id for each in self.world.machines.values() if each.raft is raft}
        return 2 * len(voters & up) > len(voters)

    def _agreed(self):
        server = self._server()
        if not (server and self._has_quorum(server.raft)):
            raise self._refusal("no leader")
        return server.raft.members

    def _refusal(self, text):
        return HttpError(Endpoint("main", self.member, "")._server, 503, text)

    def status(self):
        if not (server := self._server()):
            return None
        leader = "1" if self._has_quorum(server.raft) else None
        return Status(
            server.raft.id, server.id, leader, server.raft.members[server.id].learner, "3"
        )

    def healthy(self):
        return bool((status := self.status()) and status.leader_id and not status.learner)

    def members(self):
        return list(self._agreed().values())

    def add_learner(self, peer_url):
        members = self._agreed()
        if any(each.learner or each.peer_url == peer_url for each in members.values()):
            raise self._refusal("too many learner members")
        id = next(self.world.ids)
        members[id] = Listed(id, "", peer_url, True)
        self.world.interrupt()
        return list(members.values())

    def promote(self, id):
        members = self._agreed()
        if id not in members:
            raise self._refusal("member not found")
        members[id] = Listed(id, members[id].name, members[id].peer_url, False)

    def remove(self, id):
        self._agreed().pop(id, None)
