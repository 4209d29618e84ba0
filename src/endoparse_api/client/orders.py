"""The calls that send orders and changes to patients, and that read orders."""

import uuid
from collections.abc import Iterator
from typing import Any

from endoparse_api.client.connection import Connection
from endoparse_api.resources.orders import (
    Order,
    OrderCancellation,
    OrderChange,
    OrderMatch,
    OrderPage,
    OrderSearch,
    PatientMerge,
    PatientUpdate,
    Receipt,
    SourceMessage,
)


class OrderCalls(Connection):
    """Every change needs a `source`, and may have a `message_id` and a `sent_at`."""

    def put_order(self, **fields: Any) -> Receipt:
        """Stores a new order, or changes the one with these numbers. See `OrderChange`."""
        return self._send_message("/v1/orders", OrderChange, fields)

    def cancel_order(self, **fields: Any) -> Receipt:
        """Cancels the order with this `order_id` or `accession_number`."""
        return self._send_message("/v1/orders:cancel", OrderCancellation, fields)

    def update_patient(self, **fields: Any) -> Receipt:
        """Corrects the details of `patient` in every order and procedure."""
        return self._send_message("/v1/patients:update", PatientUpdate, fields)

    def merge_patients(self, **fields: Any) -> Receipt:
        """Files everything of `former_patient` under `patient`, who is the same person."""
        return self._send_message("/v1/patients:merge", PatientMerge, fields)

    def orders(self, **filters: Any) -> Iterator[Order]:
        """Yields the matching orders, newest first. `filters` are `OrderSearch` fields."""
        wanted = OrderSearch(**{"page_size": 500} | filters)
        body = wanted.model_dump(mode="json", exclude_none=True)
        while True:
            response = self._call("POST", "/v1/orders:search", json=body)
            page = OrderPage.model_validate_json(response.content)
            yield from page.orders
            if page.next_page_token is None:
                return
            body["page_token"] = page.next_page_token

    def order_match(self, procedure_id: uuid.UUID | str) -> OrderMatch:
        """The procedure's order, or why the procedure has not taken it."""
        response = self._call("GET", f"/v1/procedures/{procedure_id}/order")
        return OrderMatch.model_validate_json(response.content)

    def delete_order(self, id: uuid.UUID | str) -> None:
        """Permanently erases the order whose `id` this is."""
        self._call("DELETE", f"/v1/orders/{id}")

    def _send_message(self, url: str, kind: type[SourceMessage], fields: dict[str, Any]) -> Receipt:
        body = kind(**fields).model_dump(mode="json", exclude_none=True)
        # Times are sent as written, so that the server applies its own zone.
        body |= {name: str(fields[name]) for name in ("sent_at", "scheduled_at") if name in body}
        return Receipt.model_validate_json(self._call("POST", url, json=body).content)
