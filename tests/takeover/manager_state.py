"""etcd-manager's file `state`, written by the real protobuf library."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_TEXT, _FLAG, _NUMBER = _Field.TYPE_STRING, _Field.TYPE_BOOL, _Field.TYPE_INT32
_MESSAGES = {
    "Node": {"name": (1, _TEXT), "tls_enabled": (5, _FLAG)},
    "Cluster": {"size": (1, _NUMBER), "cluster_token": (5, _TEXT), "node": (7, "Node")},
    "State": {
        "new_cluster": (1, _FLAG),
        "cluster": (2, "Cluster"),
        "etcd_version": (3, _TEXT),
        "quarantined": (4, _FLAG),
    },
}


def manager_state(token, version, **more):
    file = descriptor_pb2.FileDescriptorProto(name="state.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for key, (number, kind) in fields.items():
            typed = {"type_name": f".{kind}"} if isinstance(kind, str) else {"type": kind}
            message.field.add(name=key, number=number, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    state = message_factory.GetMessageClass(pool.FindMessageTypeByName("State"))
    node = {"name": "etcd-a" * 30, "tls_enabled": True}  # so long that its length takes two bytes
    cluster = {"size": 3, "cluster_token": token, "node": node}
    return state(cluster=cluster, etcd_version=version, **more).SerializeToString()
