"""The public methods, and the role that each needs. REST routes go by their gRPC twins."""

from google.protobuf.descriptor import MethodDescriptor

from endoparse_api.resources import Role
from endoparse_api.v1 import (
    access_pb2,
    deliveries_pb2,
    media_pb2,
    procedures_pb2,
    quality_pb2,
    recordings_pb2,
)

_MODULES = (procedures_pb2, recordings_pb2, media_pb2, quality_pb2, deliveries_pb2, access_pb2)
SERVICES = [each for module in _MODULES for each in module.DESCRIPTOR.services_by_name.values()]
METHODS: dict[str, MethodDescriptor] = {m.name: m for service in SERVICES for m in service.methods}

_METHODS_BY_ROLE = {
    Role.SUBMIT: (
        "CreateProcedure",
        "CancelProcedure",
        "AddRecordedContext",
        "UploadRecording",
        "GetRecording",
        "StreamFrames",
        "StartCapture",
        "FinishRecording",
    ),
    Role.READ: (
        "GetProcedure",
        "ListProcedures",
        "WatchProcedure",
        "GetReport",
        "ExportReport",
        "ListRevisions",
        "ListModels",
        "ListPictures",
        "GetQuality",
    ),
    Role.REVIEW: (
        "EditReport",
        "SignReport",
        "PreviewReport",
        "DiscardDraft",
        "ReanalyzeProcedure",
        "UpdateContext",
        "ExcludeProcedure",
        "IncludeProcedure",
        "SplitProcedure",
        "GetClip",
        "GetRedactedVideo",
    ),
    Role.SEE_OUTSIDE: ("GetWholeClip", "GetWholeVideo"),
    Role.ADMIN: (
        "DeleteProcedure",
        "CreateKey",
        "ListKeys",
        "DeleteKey",
        "ListAuditRecords",
        "ListDeliveries",
        "ReplayDelivery",
        "DiscardDelivery",
    ),
}
ROLES = {method: role for role, methods in _METHODS_BY_ROLE.items() for method in methods}
