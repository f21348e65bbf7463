resource "openstack_networking_network_v2" "web" {
  name = "tofu-web"
}

resource "openstack_networking_subnet_v2" "web" {
  name       = "tofu-web"
  network_id = openstack_networking_network_v2.web.id
  cidr       = "10.10.0.0/24"
}

resource "openstack_networking_secgroup_v2" "web" {
  name        = "tofu-web"
  description = "ssh and HTTP"
}

resource "openstack_networking_secgroup_rule_v2" "web" {
  for_each = { ssh = 22, http = 80 }

  security_group_id = openstack_networking_secgroup_v2.web.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = each.value
  port_range_max    = each.value
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_networking_port_v2" "web" {
  name               = "tofu-web"
  network_id         = openstack_networking_network_v2.web.id
  security_group_ids = [openstack_networking_secgroup_v2.web.id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.web.id
  }
}

resource "openstack_networking_router_v2" "web" {
  name                = "tofu-web"
  external_network_id = openstack_networking_subnet_v2.outside.network_id
}

resource "openstack_networking_router_interface_v2" "web" {
  router_id = openstack_networking_router_v2.web.id
  subnet_id = openstack_networking_subnet_v2.web.id
}

resource "openstack_networking_floatingip_v2" "web" {
  pool    = openstack_networking_network_v2.outside.name
  port_id = openstack_networking_port_v2.web.id

  # The router has to join the port's subnet first.
  depends_on = [openstack_networking_router_interface_v2.web]
}

# The demo has no external network, and only an admin can make one. On a real site, use the one that is there.
resource "openstack_networking_network_v2" "outside" {
  name     = "tofu-outside"
  external = true
}

resource "openstack_networking_subnet_v2" "outside" {
  network_id  = openstack_networking_network_v2.outside.id
  cidr        = "203.0.113.0/24"
  enable_dhcp = false
}
