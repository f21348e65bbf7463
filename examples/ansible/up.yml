# A web server on a network of its own, behind a router and a floating IP. See docs/clients.md.
# The modules log in to the cloud that OS_CLOUD names in clouds.yaml.
- name: Bring up a web server
  hosts: localhost
  gather_facts: false
  vars:
    public_key_file: ~/.ssh/id_ed25519.pub
  tasks:
    # The demo has no external network, and only an admin can make one. On a real site, use the one that is there.
    - name: Make an external network
      openstack.cloud.network:
        name: ansible-outside
        external: true

    - name: Give it addresses
      openstack.cloud.subnet:
        name: ansible-outside
        network: ansible-outside
        cidr: 198.51.100.0/24
        is_dhcp_enabled: false

    - name: Make the server's network
      openstack.cloud.network:
        name: ansible-web

    - name: Give it addresses too
      openstack.cloud.subnet:
        name: ansible-web
        network: ansible-web
        cidr: 10.20.0.0/24

    - name: Join the two
      openstack.cloud.router:
        name: ansible-web
        network: ansible-outside
        interfaces: [ansible-web]

    - name: Let ssh and HTTP in, and anything out
      openstack.cloud.security_group:
        name: ansible-web
        security_group_rules:
          - { protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 0.0.0.0/0 }
          - { protocol: tcp, port_range_min: 80, port_range_max: 80, remote_ip_prefix: 0.0.0.0/0 }
          - { direction: egress }

    - name: Import the key
      openstack.cloud.keypair:
        name: ansible-web
        public_key: "{{ lookup('file', public_key_file) }}"

    - name: Boot the server
      openstack.cloud.server:
        name: ansible-web
        flavor: demo
        image: demo
        key_name: ansible-web
        network: ansible-web
        security_groups: [ansible-web]
        metadata: { group: web }
        auto_ip: false

    - name: Give it a floating IP
      openstack.cloud.floating_ip:
        server: ansible-web
        network: ansible-outside
        nat_destination: ansible-web
      register: floating

    - name: Show the address
      ansible.builtin.debug:
        var: floating.floating_ip.floating_ip_address
