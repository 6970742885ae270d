<shipment port="Felixstowe"/>
