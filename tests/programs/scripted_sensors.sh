#!/bin/sh
# Runs a command with scripted files in place of the kernel's sensors. It mounts over parts of /sys, so it needs a mount
# namespace of its own, or a guest.
#
#   scripted_sensors.sh SECONDS DEGREES MEGAHERTZ PERCENT COMMAND...
#
# The processor starts at 50 °C and 2 GHz, and its package draws 10 W. SECONDS after the command has loaded the library
# slow-clock, the sensors change to DEGREES and MEGAHERTZ, and the library makes the work take PERCENT longer.
set -eu
seconds=$1 degrees=$2 megahertz=$3 percent=$4
shift 4

cores=/sys/devices/system/cpu
policy=$cores/cpufreq/policy0
battery=/sys/class/thermal/thermal_zone0
zone=/sys/class/thermal/thermal_zone1
package=/sys/class/powercap/intel-rapl:0
mount -t tmpfs sensors /sys/class
if [ ! -d $cores/cpufreq ]; then # A kernel without cpufreq gets a copy of the folder that has one more entry.
  mkdir -p /sys/class/cores/cpufreq
  for entry in "$cores"/*; do
    copy=/sys/class/cores/${entry##*/}
    if [ -d "$entry" ]; then mkdir "$copy"; else touch "$copy"; fi
    mount -o bind "$entry" "$copy"
  done
  mount -o rbind /sys/class/cores $cores
fi
mount -t tmpfs sensors $cores/cpufreq
mkdir -p $policy $battery $zone $package
export SLOWDOWN_FILE=/sys/class/slowdown

# A reader must never see a file that is half written.
put() {
  echo "$2" >"$1.new"
  mv "$1.new" "$1"
}

count_energy() {
  read -r uptime _ </proc/uptime
  put $package/energy_uj $(((${uptime%.*} * 100 + 1${uptime#*.}) * 100000))
}

put $policy/related_cpus "$(seq -s ' ' 0 1023)"
put $policy/scaling_governor "${GOVERNOR:-schedutil}"
put $policy/scaling_cur_freq 2000000
put $battery/type battery
put $battery/temp 99000
put $zone/type "${ZONE:-cpu-thermal}"
put $zone/temp 50000
put $package/name package-0
count_energy

(while sleep 0.03; do count_energy; done) >/dev/null 2>&1 &
counter=$!
(
  until [ -e $SLOWDOWN_FILE ]; do sleep 0.1; done
  sleep "$seconds"
  put $zone/temp "${degrees}000"
  put $policy/scaling_cur_freq "${megahertz}000"
  echo "$percent" >$SLOWDOWN_FILE
) >/dev/null 2>&1 &
heater=$!
trap 'kill $counter $heater 2>/dev/null || true' EXIT
"$@"
