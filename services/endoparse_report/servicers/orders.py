"""`OrderService`: orders, and updates and merges of patients."""

from uuid import UUID

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.orders import (
    OrderCancellation,
    OrderChange,
    OrderSearch,
    PatientMerge,
    PatientUpdate,
)
from endoparse_api.v1 import orders_pb2 as api
from endoparse_api.v1.orders_pb2_grpc import OrderServiceServicer
from endoparse_report.access.audit import Action, record_access
from endoparse_report.components import Components
from endoparse_report.orders.meeting import fetch_order_match
from endoparse_report.orders.store import search_orders
from endoparse_report.procedures.store import fetch_procedure
from endoparse_report.removal.orders import erase_order
from endoparse_runtime.rpc.server import calling_actor


class OrderServicer(OrderServiceServicer):
    def __init__(self, components: Components) -> None:
        self._database = components.database
        self._orders, self._patients = components.orders, components.patients

    def PutOrder(self, request: api.PutOrderRequest, context: ServicerContext) -> api.Receipt:
        receipt = self._orders.put(to_record(request, OrderChange), calling_actor(context))
        return to_message(receipt, api.Receipt)

    def CancelOrder(self, request: api.CancelOrderRequest, context: ServicerContext) -> api.Receipt:
        receipt = self._orders.cancel(to_record(request, OrderCancellation), calling_actor(context))
        return to_message(receipt, api.Receipt)

    def UpdatePatient(
        self, request: api.UpdatePatientRequest, context: ServicerContext
    ) -> api.Receipt:
        receipt = self._patients.update(to_record(request, PatientUpdate), calling_actor(context))
        return to_message(receipt, api.Receipt)

    def MergePatients(
        self, request: api.MergePatientsRequest, context: ServicerContext
    ) -> api.Receipt:
        receipt = self._patients.merge(to_record(request, PatientMerge), calling_actor(context))
        return to_message(receipt, api.Receipt)

    def ListOrders(self, request: api.ListOrdersRequest, context: ServicerContext) -> api.OrderPage:
        wanted = to_record(request, OrderSearch)
        page = search_orders(self._database, wanted, calling_actor(context))
        return to_message(page, api.OrderPage)

    def GetOrderMatch(
        self, request: api.GetOrderMatchRequest, context: ServicerContext
    ) -> api.OrderMatch:
        with self._database.reading() as connection:
            found = fetch_order_match(connection, fetch_procedure(connection, request.procedure_id))
        ids = (str(each.id) for each in found.orders)
        record_access(self._database, calling_actor(context), Action.LIST_ORDERS, *ids)
        return to_message(found, api.OrderMatch)

    def DeleteOrder(self, request: api.DeleteOrderRequest, context: ServicerContext) -> Empty:
        try:
            id = UUID(request.id)
        except ValueError:
            message = "id: give the UUID that a search returns, and not the order's number"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message) from None
        erase_order(self._database, str(id), calling_actor(context))
        return Empty()
