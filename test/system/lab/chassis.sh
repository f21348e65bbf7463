#!/bin/bash
# What ipmi_sim calls to work a machine, as `chassis.sh DIR get power` or `chassis.sh DIR set boot pxe`.
set -eu
cd "$1"
# QEMU would inherit ipmi_sim's sockets, and keep its port taken after it has ended.
for fd in {3..63}; do exec {fd}>&-; done

# QEMU removes the file when its guest powers off.
is_on() { [[ -s qemu.pid ]]; }

# The next QEMU needs the taps and disks of the last one, which are let go when its last thread ends.
await_exit() {
  [[ -s last.pid ]] || return 0
  while grep -qs '^State:.[^Z]' /proc/"$(<last.pid)"/task/*/status; do sleep 0.05; done
  rm -f last.pid
}

power_on() {
  is_on && return
  await_exit
  local order=disk command
  [[ $(<boot) == pxe ]] && order=pxe
  mapfile -t command <"$order.command"
  echo "$order" >>boots
  "${command[@]}" </dev/null >>qemu.log 2>&1
  cp qemu.pid last.pid
}

power_off() {
  is_on || return 0
  kill -KILL "$(<qemu.pid)" 2>/dev/null || true
  await_exit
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
