<shipment port="Santos"/>
