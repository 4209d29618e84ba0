"""Lists each generated servicer class with the generated function that adds it to a server."""

from collections.abc import Callable
from typing import Any

import grpc

from endoparse_api.v1 import access_pb2_grpc as access
from endoparse_api.v1 import deliveries_pb2_grpc as deliveries
from endoparse_api.v1 import internal_pb2_grpc as internal
from endoparse_api.v1 import media_pb2_grpc as media
from endoparse_api.v1 import procedures_pb2_grpc as procedures
from endoparse_api.v1 import quality_pb2_grpc as quality
from endoparse_api.v1 import recordings_pb2_grpc as recordings

ADD_TO_SERVER: dict[type, Callable[[Any, grpc.Server], None]] = {
    access.AccessServiceServicer: access.add_AccessServiceServicer_to_server,
    deliveries.DeliveryServiceServicer: deliveries.add_DeliveryServiceServicer_to_server,
    internal.IngestServiceServicer: internal.add_IngestServiceServicer_to_server,
    internal.RegistryServiceServicer: internal.add_RegistryServiceServicer_to_server,
    internal.TemporalServiceServicer: internal.add_TemporalServiceServicer_to_server,
    media.MediaServiceServicer: media.add_MediaServiceServicer_to_server,
    procedures.ProcedureServiceServicer: procedures.add_ProcedureServiceServicer_to_server,
    quality.QualityServiceServicer: quality.add_QualityServiceServicer_to_server,
    recordings.RecordingServiceServicer: recordings.add_RecordingServiceServicer_to_server,
}
