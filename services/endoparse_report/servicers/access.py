"""`AccessService`: API keys, accounts and the audit record."""

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.access import AccountLink, AuditQuery, NewKey
from endoparse_api.v1 import access_pb2 as api
from endoparse_api.v1.access_pb2_grpc import AccessServiceServicer
from endoparse_report.access.accounts import link_account, list_accounts
from endoparse_report.access.audit import list_records
from endoparse_report.components import Components
from endoparse_runtime.rpc.server import calling_actor


class AccessServicer(AccessServiceServicer):
    def __init__(self, components: Components) -> None:
        self._keys, self._database = components.keys, components.database

    def CreateKey(self, request: api.CreateKeyRequest, context: ServicerContext) -> api.Key:
        key = self._keys.create(to_record(request, NewKey), calling_actor(context))
        return to_message(key, api.Key)

    def ListKeys(
        self, request: api.ListKeysRequest, context: ServicerContext
    ) -> api.ListKeysResponse:
        return to_message(self._keys.list_active(), api.ListKeysResponse)

    def DeleteKey(self, request: api.DeleteKeyRequest, context: ServicerContext) -> Empty:
        self._keys.revoke(request.name, calling_actor(context))
        return Empty()

    def ListAccounts(
        self, request: api.ListAccountsRequest, context: ServicerContext
    ) -> api.ListAccountsResponse:
        return to_message(list_accounts(self._database), api.ListAccountsResponse)

    def LinkAccount(self, request: api.LinkAccountRequest, context: ServicerContext) -> api.Account:
        link, actor = to_record(request, AccountLink), calling_actor(context)
        return to_message(link_account(self._database, link, actor), api.Account)

    def ListAuditRecords(
        self, request: api.ListAuditRecordsRequest, context: ServicerContext
    ) -> api.ListAuditRecordsResponse:
        page = list_records(self._database, to_record(request, AuditQuery))
        return to_message(page, api.ListAuditRecordsResponse)
