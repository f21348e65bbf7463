"""Books instances of a flavor from now, and prints the lease. The client's command line cannot parse this type."""
import json
import sys

from blazarclient import client

from client_support import log_in

name, end, flavor, amount = sys.argv[1:]
blazar = client.Client(session=log_in(), service_type="reservation")
reservation = {"resource_type": "flavor:instance", "flavor_id": flavor, "amount": int(amount), "affinity": None}
print(json.dumps(blazar.lease.create(name, "now", end, [reservation], [])))
