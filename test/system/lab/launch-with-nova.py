"""Asks for many servers on a reservation at once, each by one request, and prints their ids."""
import json
import sys

from novaclient import client

from client_support import at_once, log_in

count, reservation, flavor, image, network = sys.argv[1:]
nova = client.Client("2.74", session=log_in())


def launch(number):
    hints = {"reservation": reservation}
    nics = [{"net-id": network}]
    return nova.servers.create(f"job-{number}", image, flavor, nics=nics, scheduler_hints=hints).id


print(json.dumps(at_once(launch, range(int(count)))))
