"""Brings up a web server behind a router and a floating IP, prints its address, and deletes it all again.

Usage: python3 web_server.py ~/.ssh/id_ed25519.pub
"""

import sys
from contextlib import ExitStack
from pathlib import Path

import openstack

NAME = "sdk-web"


def main(public_key_file: str) -> None:
    # Logs in to the cloud that OS_CLOUD names in clouds.yaml.
    cloud = openstack.connect()
    compute, network = cloud.compute, cloud.network

    # Each thing's deletion is noted as it is made, and they run in reverse, also after a failure.
    with ExitStack() as undo:
        # The demo has no external network, and only an admin can make one.
        # On a real site, use the one that is there.
        outside = network.create_network(name="sdk-outside", is_router_external=True)
        undo.callback(network.delete_network, outside)
        network.create_subnet(network_id=outside.id, ip_version=4, cidr="198.18.0.0/24", is_dhcp_enabled=False)

        inside = network.create_network(name=NAME)
        undo.callback(network.delete_network, inside)
        subnet = network.create_subnet(network_id=inside.id, ip_version=4, cidr="10.30.0.0/24")

        router = network.create_router(name=NAME, external_gateway_info={"network_id": outside.id})
        undo.callback(network.delete_router, router)
        network.add_interface_to_router(router, subnet.id)
        undo.callback(network.remove_interface_from_router, router, subnet.id)

        group = network.create_security_group(name=NAME)
        undo.callback(network.delete_security_group, group)
        for number in (22, 80):
            network.create_security_group_rule(
                security_group_id=group.id,
                direction="ingress",
                protocol="tcp",
                port_range_min=number,
                port_range_max=number,
            )

        port = network.create_port(network_id=inside.id, security_group_ids=[group.id])
        undo.callback(network.delete_port, port)
        floating = network.create_ip(floating_network_id=outside.id, port_id=port.id)
        undo.callback(network.delete_ip, floating)

        key = compute.create_keypair(name=NAME, public_key=Path(public_key_file).read_text())
        undo.callback(compute.delete_keypair, key)

        server = compute.create_server(
            name=NAME,
            flavor_id=compute.find_flavor("demo", ignore_missing=False).id,
            image_id=cloud.image.find_image("demo", ignore_missing=False).id,
            key_name=key.name,
            networks=[{"port": port.id}],
        )
        undo.callback(cloud.delete_server, server.id, wait=True)
        server = compute.wait_for_server(server)
        print(f"{server.name} is {server.status} at {floating.floating_ip_address}")


if __name__ == "__main__":
    main(sys.argv[1])
