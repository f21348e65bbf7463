"""Books room for a server for an hour, boots one in it, and gives the room back.

An admin has to make a host reservable first: openstack reservation host create h3
"""

import openstack
from openstack.exceptions import raise_from_response
from openstack.utils import iterate_timeout


def main() -> None:
    cloud = openstack.connect()

    # The SDK has no classes for Blazar's API, but it finds the service and sends the token.
    def call(method: str, path: str, **options) -> dict:
        response = cloud.reservation.request(path, method, **options)
        raise_from_response(response)
        return response.json() if response.content else {}

    flavor = cloud.compute.find_flavor("demo", ignore_missing=False)
    wanted = {
        "name": "sdk-lease",
        "start_date": "now",
        "duration": "1h",
        "reservations": [{"resource_type": "flavor:instance", "flavor_id": flavor.id, "amount": 1}],
    }
    lease = call("POST", "/leases", json=wanted)["lease"]
    path = f"/leases/{lease['id']}"
    try:
        for _ in iterate_timeout(600, "The lease has not started.", wait=1):
            if call("GET", path)["lease"]["status"] == "ACTIVE":
                break

        # A reservation of instances comes with a flavor that has its id.
        server = cloud.compute.create_server(
            name="sdk-leased",
            flavor_id=lease["reservations"][0]["id"],
            image_id=cloud.image.find_image("demo", ignore_missing=False).id,
            networks=[{"uuid": cloud.network.find_network("demo", ignore_missing=False).id}],
        )
        server = cloud.compute.wait_for_server(server)
        print(f"{server.name} is {server.status} until {lease['end_date']}")
    finally:
        # The lease's servers go with it.
        call("DELETE", path)


if __name__ == "__main__":
    main()
