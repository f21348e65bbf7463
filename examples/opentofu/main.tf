# A web server on a network of its own, behind a router and a floating IP. See docs/clients.md.

terraform {
  required_providers {
    openstack = {
      source  = "terraform-provider-openstack/openstack"
      version = ">= 1.31"
    }
  }
}

# Logs in to the cloud that OS_CLOUD names in clouds.yaml.
provider "openstack" {}

variable "public_key_file" {
  type    = string
  default = "~/.ssh/id_ed25519.pub"
}

data "openstack_compute_flavor_v2" "demo" {
  name = "demo"
}

data "openstack_images_image_v2" "demo" {
  name        = "demo"
  most_recent = true
}

resource "openstack_compute_keypair_v2" "web" {
  name       = "tofu-web"
  public_key = file(pathexpand(var.public_key_file))
}

resource "openstack_compute_instance_v2" "web" {
  name      = "tofu-web"
  flavor_id = data.openstack_compute_flavor_v2.demo.id
  image_id  = data.openstack_images_image_v2.demo.id
  key_pair  = openstack_compute_keypair_v2.web.name
  metadata  = { role = "web" }

  user_data = <<-EOT
    #cloud-config
    packages: [nginx]
  EOT

  network {
    port = openstack_networking_port_v2.web.id
  }
}

output "address" {
  value = openstack_networking_floatingip_v2.web.address
}
