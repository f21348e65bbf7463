"""Prints, as JSON, what cloud-init's data source makes of the config drive in DIR/seed/config_drive."""
import json
import sys

from cloudinit.helpers import Paths
from cloudinit.net import eni, network_state
from cloudinit.sources.DataSourceConfigDrive import DataSourceConfigDrive

directory, names_by_mac = sys.argv[1:]
source = DataSourceConfigDrive({}, None, Paths({"cloud_dir": directory, "run_dir": directory}))
source.known_macs = json.loads(names_by_mac)
assert source._get_data()
print(json.dumps({
    "instanceId": source.get_instance_id(),
    "hostname": source.metadata["local-hostname"],
    "keys": source.get_public_ssh_keys(),
    "meta": source.metadata["meta"],
    "seedBytes": len(source.metadata["random_seed"]),
    "userData": source.get_userdata_raw().hex(),
    "interfaces": eni.network_state_to_eni(network_state.parse_net_config_data(source.network_config)),
}))
