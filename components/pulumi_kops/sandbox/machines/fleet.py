"""Keeps one machine for each instance of the account."""

import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from pulumi_kops.sandbox.cloud.model import Instance, Inventory, Target
from pulumi_kops.sandbox.machines import firewall
from pulumi_kops.sandbox.machines.machine import Host, Machine
from pulumi_kops.sandbox.machines.volumes import Volumes


class MachineFleet:
    def __init__(self, host: Host, on_sync: Callable[["MachineFleet"], None]) -> None:
        self.machines: dict[str, Machine] = {}
        self.volumes = Volumes(host.workspace.folder)
        self.repository = host.workspace.repository
        self.inventory = Inventory(-1, [], [])
        self._host = host
        self._on_sync = on_sync
        self._remover = ThreadPoolExecutor(1)  # a disk takes seconds, for which nothing should wait

    def sync(self, inventory: Inventory) -> None:
        self.inventory = inventory
        running = {instance.id: instance for instance in inventory.instances}
        # All at once, and before their volumes can go to others.
        leaving = [machine for name, machine in self.machines.items() if name not in running]
        _switch_off(leaving)
        self._host.network.enforce(firewall.ruleset(inventory))
        for instance in running.values():
            self._keep(instance)
        for machine in leaving:
            if machine.instance.id not in inventory.stopped:
                self._remover.submit(self.machines.pop(machine.instance.id).disk.remove)
        self._on_sync(self)

    def connect(self, target: Target) -> socket.socket:
        mark, inventory = firewall.USER, self.inventory
        if target.balancer:
            mark, port = firewall.mark_of(target.balancer), target.balancer_port
            groups = inventory.balancers.get(target.balancer, [])
            if not firewall.admits_user(inventory.rules, groups, port):
                raise ConnectionError(f"no rule opens port {port} of the load balancer")
        return self.dial(target.instance_id, target.port, mark)

    def dial(self, instance_id: str, port: int, mark: int = 0) -> socket.socket:
        """Without a mark, no security group applies."""
        if not (machine := self.machines.get(instance_id)):
            raise ConnectionError(f"{instance_id} has not started yet")
        try:
            return machine.connect(port, mark)
        except TimeoutError:
            raise ConnectionError(f"no rule opens port {port} of {instance_id}") from None
        except OSError as error:
            raise ConnectionError(f"port {port} of {instance_id}: {error.strerror}") from None

    def close(self) -> None:
        _switch_off(list(self.machines.values()))
        self.volumes.close()
        self._remover.shutdown()

    def _keep(self, instance: Instance) -> None:
        if instance.id not in self.machines:
            self.machines[instance.id] = Machine(instance, self._host)
        machine = self.machines[instance.id]
        attached = {v.id: v for v in self.inventory.volumes if v.attached_to == instance.id}
        machine.disk.show(attached, self.volumes)
        if instance.reboots > machine.instance.reboots:
            machine.reboot()
        machine.instance = instance
        machine.switch_on()


def _switch_off(machines: list[Machine]) -> None:
    for machine in machines:
        machine.switch_off()
    for machine in machines:
        machine.await_off()
