#!/bin/bash
# What ipmi_sim calls to work a machine, as `chassis.sh DIR get power` or `chassis.sh DIR set boot pxe`.
set -eu
cd "$1"

# QEMU removes the file when its guest powers off.
is_on() { [[ -s qemu.pid ]]; }

power_on() {
  is_on && return
  local order=disk command
  [[ $(<boot) == pxe ]] && order=pxe
  mapfile -t command <"$order.command"
  echo "$order" >>boots
  "${command[@]}" </dev/null >>qemu.log 2>&1
}

power_off() {
  is_on || return 0
  local pid
  pid=$(<qemu.pid)
  kill -KILL "$pid" 2>/dev/null || true
  # The next QEMU needs the taps and disks of this one, which are let go when its last thread ends.
  while grep -qs '^State:.[^Z]' /proc/"$pid"/task/*/status; do sleep 0.05; done
  rm -f qemu.pid
}

case "${*:2}" in
  'get power') is_on && echo power:1 || echo power:0 ;;
  'get boot') echo "boot:$(<boot)" ;;
  'set power 1') power_on ;;
  'set power 0') power_off ;;
  'set reset 1') power_off && power_on ;;
  'set shutdown 1') ! is_on || echo system_powerdown 1<>monitor.in ;;
  'set boot '*) echo "$4" >boot ;;
  *) exit 1 ;;
esac
