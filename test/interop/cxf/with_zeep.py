"""Calls the services at the origin in the first argument with zeep, and prints what it saw as JSON."""
import datetime
import decimal
import json
import sys

import zeep
from zeep.wsse.username import UsernameToken

origin = sys.argv[1]


def outcome(call):
    try:
        return zeep.helpers.serialize_object(call())
    except zeep.exceptions.Fault as fault:
        detail = [] if fault.detail is None else list(fault.detail.itertext())
        return [fault.code.split(":")[-1], fault.message, *detail]


order = {
    "ID": 2**53 + 1,
    "customer-name": "Zoë & Co",
    "line": [{"sku": "tea", "count": 2, "price": decimal.Decimal("12.50")}],
    "due": datetime.date(2026, 3, 4),
    "scan": b"scan",
}
seen = {}
for version in ("11", "12"):
    orders = zeep.Client(f"{origin}/orders{version}?wsdl").bind("OrderService", f"Port{version}")
    seen[version] = [outcome(lambda: orders.echo(**order)), outcome(lambda: orders.cancel(7))]
stock = zeep.Client(f"{origin}/stock?wsdl").service
seen["stock"] = [outcome(stock.names), outcome(lambda: stock.reserve({"name": "Tea"}, 2).name), outcome(lambda: stock.reserve({}, 10))]
seen["rpc"] = outcome(lambda: zeep.Client(f"{origin}/sums?wsdl").service.add(2, 3))
seen["tokens"] = [
    outcome(lambda: zeep.Client(f"{origin}/guarded?wsdl", wsse=token).service.place(order))
    for token in (UsernameToken("ann", "sésame"), UsernameToken("ann", "sésame", use_digest=True), UsernameToken("ann", "no", use_digest=True), None)
]
print(json.dumps(seen, default=str))
