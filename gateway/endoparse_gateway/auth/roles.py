"""The public gRPC methods, and the role that each one's definition in protos/ requires.

A REST route needs the role of the gRPC method that it calls.
"""

from google.protobuf.descriptor import MethodDescriptor

from endoparse_api.resources.access import Role
from endoparse_api.v1 import (
    access_pb2,
    clips_pb2,
    deliveries_pb2,
    endoscopists_pb2,
    external_findings_pb2,
    features_pb2,
    histology_pb2,
    lists_pb2,
    media_pb2,
    models_pb2,
    orders_pb2,
    procedures_pb2,
    quality_pb2,
    recordings_pb2,
    roles_pb2,
    rooms_pb2,
    statements_pb2,
)

_MODULES = (
    access_pb2,
    clips_pb2,
    deliveries_pb2,
    endoscopists_pb2,
    external_findings_pb2,
    features_pb2,
    histology_pb2,
    lists_pb2,
    media_pb2,
    models_pb2,
    orders_pb2,
    procedures_pb2,
    quality_pb2,
    recordings_pb2,
    rooms_pb2,
    statements_pb2,
)
SERVICES = [each for module in _MODULES for each in module.DESCRIPTOR.services_by_name.values()]
METHODS: dict[str, MethodDescriptor] = {m.name: m for service in SERVICES for m in service.methods}


def read_role(method: MethodDescriptor) -> Role:
    """Returns the role in the method's `required_role` option. A method must have one."""
    name = method.GetOptions().Extensions[roles_pb2.required_role]
    if name not in list(Role):
        raise ValueError(
            f"{method.full_name} needs the option (required_role), set to one of {', '.join(Role)}"
        )
    return Role(name)


# The roles are read on import, so a method without one stops the gateway from starting.
ROLES = {name: read_role(method) for name, method in METHODS.items()}
