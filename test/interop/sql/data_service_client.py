"""Calls the data service whose WSDL is at the given address, and prints what it saw as JSON."""
import datetime
import json
import sys

import zeep

client = zeep.Client(sys.argv[1])
seen = {}
for port in ["SOAP11Endpoint", "SOAP12Endpoint"]:
    shop = client.bind("Shop", port)
    [key] = shop.addOrder(customer="Zoë & Co", total="12.50", placed=datetime.datetime(2026, 3, 4, 5, 6, 7))
    status = shop.addLine_batch_req([{"orderId": key.id, "sku": sku, "amount": 2} for sku in ["a", "b"]])
    [order] = shop.getOrders(id=[key.id, 0])
    try:
        shop.addOrder(customer="Z")
    except zeep.exceptions.Fault as fault:
        code = fault.detail.findtext(".//{http://ws.wso2.org/dataservice}ds_code")
    lines = [[line.sku, line.amount] for line in order.Lines.Line]
    seen[port] = [status, order.id == key.id, order.customer, str(order.total), order.placed.isoformat(), lines, code]
print(json.dumps(seen))
