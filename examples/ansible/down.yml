# Deletes what up.yml made.
- name: Take the web server down
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Delete the server and its floating IP
      openstack.cloud.server:
        name: ansible-web
        delete_ips: true
        state: absent

    - name: Delete the key
      openstack.cloud.keypair:
        name: ansible-web
        state: absent

    - name: Delete the security group
      openstack.cloud.security_group:
        name: ansible-web
        state: absent

    - name: Delete the router
      openstack.cloud.router:
        name: ansible-web
        state: absent

    - name: Delete the networks, and with them their subnets
      openstack.cloud.network:
        name: "{{ item }}"
        state: absent
      loop: [ansible-web, ansible-outside]
