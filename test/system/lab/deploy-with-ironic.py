"""Allocates many nodes of a reservation at once, deploys an image to each, and prints the allocations."""
import json
import sys

from ironicclient import client

from client_support import at_once, log_in

count, reservation, image = sys.argv[1:]
# By default the client repeats a request that got a 409, which would hide a lost race.
ironic = client.get_client(1, session=log_in(), os_ironic_api_version="1.65", max_retries=0)


def allocate(_number):
    asked = ironic.allocation.create(resource_class="baremetal", extra={"reservation": reservation})
    return ironic.allocation.wait(asked.uuid, timeout=120)


def deploy(allocation):
    node = allocation.node_uuid
    ironic.node.update(node, [{"op": "add", "path": "/instance_info/image_source", "value": image}])
    ironic.node.set_provision_state(node, "active")
    ironic.node.wait_for_provision_state(node, "active", timeout=120)


allocations = at_once(allocate, range(int(count)))
at_once(deploy, allocations)
print(json.dumps([allocation.to_dict() for allocation in allocations]))
