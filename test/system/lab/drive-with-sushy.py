"""Works a Redfish service with OpenStack's own client, and prints what that saw after each step."""
import json
import os

import sushy

info = json.loads(os.environ["DRIVER_INFO"])
login = {"basic": sushy.auth.BasicAuth, "session": sushy.auth.SessionAuth}[info["redfish_auth_type"]]
service = sushy.Sushy(
    info["redfish_address"],
    auth=login(info["redfish_username"], info["redfish_password"]),
    verify=info["redfish_verify_ca"],
)
(system,) = service.get_system_collection().get_members()

powers = [system.power_state.value]
for reset in ("ON", "FORCE_RESTART", "GRACEFUL_SHUTDOWN", "ON", "FORCE_OFF"):
    system.reset_system(sushy.ResetType[reset])
    system.refresh()
    powers.append(system.power_state.value)

system.set_system_boot_options(
    target=sushy.BootSource.PXE,
    enabled=sushy.BootSourceOverrideEnabled.CONTINUOUS,
    mode=sushy.BootSourceOverrideMode.LEGACY,
)
system.refresh()
boot = [system.boot.target.value, system.boot.enabled.value, system.boot.mode.value]
print(json.dumps({"powers": powers, "boot": boot}))
