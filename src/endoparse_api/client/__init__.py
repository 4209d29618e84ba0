"""A small client of the REST API. Each module holds the calls for one kind of resource."""

from endoparse_api.client.clips import ClipCalls
from endoparse_api.client.external_findings import ExternalFindingCalls
from endoparse_api.client.features import FeatureCalls
from endoparse_api.client.lists import ListCalls
from endoparse_api.client.models import ModelCalls
from endoparse_api.client.orders import OrderCalls
from endoparse_api.client.procedures import ProcedureCalls
from endoparse_api.client.review import ReviewCalls
from endoparse_api.client.rooms import RoomCalls


class Client(
    ClipCalls,
    ExternalFindingCalls,
    FeatureCalls,
    ListCalls,
    ModelCalls,
    OrderCalls,
    ProcedureCalls,
    ReviewCalls,
    RoomCalls,
):
    """A client of one server. A call that fails raises `ApiError`.

    During an outage, calls are retried for up to `patience_seconds`. `token` is an API key or an
    OIDC access token. Pass `tls` for a private certificate authority or a client certificate. If a
    method is given an `etag`, the server refuses the change when the procedure has changed since
    that etag.
    """
