# An inventory of the project's servers. The plugin wants a file whose name ends in openstack.yml.
plugin: openstack.cloud.openstack
fail_on_errors: true
