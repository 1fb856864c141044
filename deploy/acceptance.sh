#!/usr/bin/env bash
# Checks an installation from the outside, with gcloud and one small VM: files
# survive two rounds of parking driven by events alone, and Terraform has nothing
# left to change. It also probes how Compute Engine behaves where Google's
# documents are silent, and ends with a report that is fit to publish.
set -euo pipefail

usage() {
  cat <<'EOF'
usage: deploy/acceptance.sh [OPTION]...

  --project ID             the project that diskpark is installed in (default: gcloud's)
  --zone ZONE              where to create the VM (default: gcloud's)
  --region REGION          where diskpark is installed (default: the zone's region)
  --subnet NAME            the VM's subnet (default: the default network's)
  --service-account EMAIL  run the VM as this account from vm_service_accounts, to test it too
  --terraform-dir DIR      your configuration, if install.sh did not install diskpark
  --patience SECONDS       how long to wait for each step (default: 1800)
  --yes                    do not ask before creating the VM
EOF
}

# The report is for a public issue. It takes only this script's own words, numbers
# and Google's error codes: never a name, an ID or an error's message.
findings=()

# note ANSWER QUESTION prints a finding, and adds it to the report.
note() {
  findings+=("| $2 | $1 |")
  printf '%s: %s\n' "$2" "$1"
}

step() {
  stage=$*
  printf '==> %s\n' "$*"
}

die() {
  printf 'acceptance.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

# await WHAT COMMAND... runs the command until it succeeds.
await() {
  local deadline=$((SECONDS + patience)) pause=1
  until "${@:2}"; do
    ((SECONDS < deadline)) || die "FAILED: waited $patience s for $1"
    sleep $((pause < 15 ? pause++ : pause))
  done
}

compute() { gcloud compute "$@" --zone "$zone" --no-user-output-enabled; }
field() { gcloud compute "$1" describe "$2" --zone "$zone" --format="value($3)"; }

# named KIND lists this run's resources. Unlike a describe, it tells "none" from a failure.
named() { gcloud compute "$1" list --filter="name~^$vm" --format='value(name)' --verbosity=error; }

# At each boot with its disk, the guest adds the next file and shows them all.
# After the second file it shuts down, leaving time for its console to be read.
# shellcheck disable=SC2016
readonly guest_script='#!/bin/bash -e
disk=/dev/disk/by-id/google-data
[ -e $disk ] || exit 0
blkid $disk || mkfs.ext4 -q $disk
mount $disk /mnt
n=1; while [ -e /mnt/file-$n ]; do n=$((n + 1)); done
echo file-$n >/mnt/file-$n; sync
echo "files on the disk:" $(cat /mnt/file-*) "at $(date +%s)" >/dev/ttyS0
[ $n != 2 ] || shutdown -h +2'

# The sandbox's VMs run no software, so this does the same through its guest routes.
sandbox_guest() {
  local url=$DISKPARK_SANDBOX/guest/$zone/$vm/disks/data n=1 files='' content
  while content=$(curl -fs "$url/file-$n"); do
    files+="$content " n=$((n + 1))
  done
  curl -fs -X PUT --data "file-$n" "$url/file-$n" >/dev/null && echo "files on the disk: ${files}file-$n at $RANDOM"
}

guest_console() {
  if [[ ${DISKPARK_SANDBOX:-} ]]; then
    sandbox_guest
  else
    gcloud compute instances get-serial-port-output "$vm" --zone "$zone" 2>/dev/null
  fi
}

# The time in a message tells it from one that an earlier boot left on the console.
guest_has_spoken() {
  local latest
  latest=$(guest_console | sed -n 's/.*files on the disk: \(.* at [0-9]*\).*/\1/p' | tail -n 1)
  [[ $latest && $latest != "${spoken:-}" ]] && spoken=$latest
}

expect_files() {
  await "the guest to boot with its disk" guest_has_spoken
  [[ ${spoken% at *} == "$1" ]] || die "FAILED: the disk holds \"${spoken% at *}\", not \"$1\""
}

disk_is_gone() {
  local disks
  disks=$(named disks) && ! grep -qxF "$disk" <<<"$disks"
}

# timer pause|resume. The sweep makes up for lost events, so it would hide a trigger or a sink that never fires.
timer() { [[ ! $region ]] || gcloud scheduler jobs "$1" diskpark-sweep --location "$region" --no-user-output-enabled; }

files_survive_parking() {
  local first second
  expect_files "file-1"

  step "Stopping with gcloud, then starting by request"
  compute instances stop "$vm"
  await "the disk to be parked after a stop, which Eventarc reports" disk_is_gone
  gcloud pubsub topics publish diskpark-start --message "{\"instance\": \"$vm\", \"zone\": \"$zone\"}" >/dev/null
  expect_files "file-1 file-2"
  first=$(field disks "$disk" 'sourceSnapshot.basename()')

  step "Shutting down in the guest, then starting with gcloud"
  [[ ! ${DISKPARK_SANDBOX:-} ]] || curl -fsS -X POST "$DISKPARK_SANDBOX/guest/$zone/$vm/shutdown" >/dev/null
  await "the disk to be parked after a shutdown, which the log sink reports" disk_is_gone
  compute instances start "$vm"
  expect_files "file-1 file-2 file-3"
  second=$(field disks "$disk" 'sourceSnapshot.basename()')

  [[ $first && $second && $first != "$second" ]] || die "FAILED: two stops did not make two snapshots: \"$first\", \"$second\""
  note yes "Every file came back, from a new snapshot each time"
}

second_plan_is_empty() {
  step "Planning again"
  if [[ $terraform_dir ]]; then
    "$(command -v terraform || echo tofu)" -chdir="$terraform_dir" plan -input=false -lock=false -detailed-exitcode
  else
    "$(dirname "${BASH_SOURCE[0]}")/install.sh" --check --project "$project"
  fi || die "FAILED: the second plan is not empty"
  note yes "The second plan is empty"
}

# fact QUESTION COMMAND... notes whether the command succeeds, and the code of any
# error from the API. What else the command says goes to the terminal alone.
# The answer is left in $held.
fact() {
  local answer=yes said code
  authorize
  said=$("${@:2}" 2>&1 >/dev/null) || answer=no
  code=$(sed -En 's/^Compute Engine answered ([0-9]{3} [A-Za-z_]+): .*/\1/p' <<<"$said" | tail -n 1)
  [[ $code || ! $said ]] || answer=unknown # Something else went wrong, such as the connection.
  note "$answer${code:+ ($code)}" "$1"
  [[ ! $said ]] || printf '    %s\n' "$said"
  held=$answer
}

refused() { ! "$@"; }

refused_start_is_logged() {
  sleep 90
  gcloud logging read --freshness=15m --limit=1 --format='value(insertId)' \
    "protoPayload.methodName:\"instances.start\" protoPayload.resourceName:\"/instances/$vm\" severity>=ERROR" | grep -q .
}

# gcloud is slow to start, and may hand out a token with only minutes to live.
authorize() {
  ((SECONDS < ${token_until:-0})) || { token=$(gcloud auth print-access-token) && token_until=$((SECONDS + 60)); }
}

# api PATH CURL_OPTION... calls Compute Engine, as diskpark does and gcloud cannot.
# It prints the answer, with the call's seconds as .took, and fails on a refusal
# or a failed operation.
api() {
  local answer error
  authorize || return
  answer=$(printf 'Authorization: Bearer %s' "$token" |
    LC_ALL=C curl -sS --max-time 180 -H @- -H 'Content-Type: application/json' -w '{"took": %{time_total}}' "${@:2}" \
      "${CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE:-https://compute.googleapis.com/compute/v1/}projects/$project/$1" | jq -s add) || return
  error=$(jq -r 'select(.error) | .error.errors[0] as $cause
    | "\(.httpErrorStatusCode // .error.code) \($cause.code // $cause.reason // .error.status): \($cause.message // .error.message)"' <<<"$answer")
  [[ ! $error ]] || { echo "Compute Engine answered $error" >&2 && return 1; }
  echo "$answer"
}

# get COLLECTION/NAME JQ_FILTER reads from a resource in the zone.
get() { api "zones/$zone/$1" | jq -r "$2"; }

# write PATH CURL_OPTION... makes a change, and waits for it.
write() {
  local operation deadline=$((SECONDS + patience))
  operation=$(api "$@") || return
  until [[ $(jq -r .status <<<"$operation") == DONE ]]; do
    ((SECONDS < deadline)) || { echo "waited $patience s for an operation" >&2 && return 1; }
    operation=$(api "$(jq -r '.selfLink | sub(".*/projects/[^/]+/"; "")' <<<"$operation")/wait" --data '') || return
  done
}

# These take the resource's name or its numeric ID.
start_vm() { write "zones/$zone/instances/$1/start" --data ''; }
stop_vm() { write "zones/$zone/instances/$1/stop" --data ''; }
attach_data() { write "zones/$zone/instances/$1/attachDisk" --data "{\"source\": \"zones/$zone/disks/$disk\", \"deviceName\": \"data\"}"; }
detach_data() { write "zones/$zone/instances/$1/detachDisk?deviceName=data" --data ''; }
snapshot_disk() { write "zones/$zone/disks/$1/createSnapshot" --data "{\"name\": \"$vm-probe\", \"labels\": {\"probe\": \"$vm\"}}"; }
delete_snapshot() { write "global/snapshots/$1" --request DELETE; }
delete_disk() { write "zones/$zone/disks/$1" --request DELETE; }

# by_id WHAT CHANGE ID NAME tries a change by ID. If that fails it goes by name, since later probes build on it.
by_id() {
  fact "$1 by its numeric ID" "$2" "$3"
  [[ $held == yes ]] || "$2" "$4"
}

stop_under() { api "zones/$zone/instances/$vm/stop?requestId=$1" --data '' | jq -er .name; }

# pages COLLECTION FILTER prints a list, a page at a time. A page
# may be empty and yet not the last. It gives up after 40 pages.
pages() {
  local page next='' pages=0
  while ((pages++ < 40)); do
    page=$(api "$1" --get ${2:+--data-urlencode "filter=$2"} ${next:+--data-urlencode "pageToken=$next"}) || return
    echo "$page"
    next=$(jq -r '.nextPageToken // ""' <<<"$page")
    [[ $next ]] || break
  done
}

operations() { pages "zones/$zone/operations" "$1"; }
snapshots() { pages global/snapshots "$1"; }

# listed operations|snapshots NAME FILTER succeeds if the filter finds that one.
listed() { "$1" "$3" | jq -es --arg name "$2" 'any(.[].items[]?; .name == $name)'; }

# time_list WHAT FILTER notes three times for the list, all its pages together.
time_list() {
  local times='' took
  for _ in 1 2 3; do
    took=$(operations "$2" | jq -rs '"\(map(.took) | add // 0 | . * 100 | round / 100) s"') || took=failed
    times+=${times:+, }$took
  done
  note "$times" "Time to list operations by $1"
}

probe_stops() {
  local times stopped
  times=$(get "disks/$disk" '.lastAttachTimestamp, .lastDetachTimestamp')
  by_id "A VM can be stopped" stop_vm "$vm_id" "$vm"
  fact "A disk lists its stopped VM as a user" grep -qF "/instances/$vm" <<<"$(get "disks/$disk" .users)"
  fact "A stop leaves the disk's attach and detach times alone" \
    test "$times" = "$(get "disks/$disk" '.lastAttachTimestamp, .lastDetachTimestamp')"

  by_id "A VM can be started" start_vm "$vm_id" "$vm"
  stop_vm "$vm"
  stopped=$(get "instances/$vm" .lastStopTimestamp)
  stop_vm "$vm"
  fact "Stopping a stopped VM leaves its stop time alone" test "$stopped" = "$(get "instances/$vm" .lastStopTimestamp)"
}

probe_operations() {
  local request=${vm##*-}-0000-4000-8000-000000000000 operation count
  local of_vm="targetId eq $vm_id" of_request="clientOperationId = \"$request\""
  operation=$(stop_under "$request")
  fact "A new operation is listed at once, by its VM's numeric ID" listed operations "$operation" "$of_vm"
  fact "An operation can be found by its request ID" listed operations "$operation" "$of_request"
  fact "A repeated request ID gets the same operation" test "$operation" = "$(stop_under "$request")"

  time_list "VM" "$of_vm"
  time_list "request ID" "$of_request"
  count=$(operations '' | jq -rs '"\([.[].items[]?] | length)\(if last.nextPageToken then " or more" else "" end)"') || count=failed
  note "$count" "Operations in the zone, which those lists search"
}

probe_disks() {
  local attached snapshot_id
  by_id "A disk can be snapshotted" snapshot_disk "$disk_id" "$disk"
  snapshot_id=$(api "global/snapshots/$vm-probe" | jq -r .id)
  [[ ${DISKPARK_SANDBOX:-} ]] || sleep 30 # A list may lag behind.
  fact "A snapshot can be found by either of two labels" \
    listed snapshots "$vm-probe" "(labels.absent = \"$vm\") OR (labels.probe = \"$vm\")"
  fact "A snapshot can be found by its source disk's name" listed snapshots "$vm-probe" "sourceDisk eq \".*/disks/$disk\""
  by_id "A snapshot can be deleted" delete_snapshot "$snapshot_id" "$vm-probe"

  attached=$(get "disks/$disk" .lastAttachTimestamp)
  by_id "A VM can give up a disk" detach_data "$vm_id" "$vm"
  fact "A detach leaves the disk's attach time alone" test "$attached" = "$(get "disks/$disk" .lastAttachTimestamp)"
  by_id "A VM can take a disk" attach_data "$vm_id" "$vm"
  detach_data "$vm"
}

probe_without_boot_disk() {
  write "zones/$zone/instances/$vm/detachDisk?deviceName=boot" --data ''
  fact "A VM without a boot disk takes a data disk" attach_data "$vm"
  [[ $held != yes ]] || detach_data "$vm"
  fact "A VM without a boot disk is refused a start" refused start_vm "$vm"
  if [[ $held == yes && ! ${DISKPARK_SANDBOX:-} ]]; then
    fact "That refusal reaches the audit log" refused_start_is_logged
  else
    note "not tried" "That refusal reaches the audit log"
  fi
}

# No answer fails the check. docs/acceptance.md says what each means for diskpark.
probe() {
  step "Probing Compute Engine"
  compute instances remove-labels "$vm" --labels=diskpark
  # Once the disk has gone, diskpark would take its snapshot for an only copy, and recover it.
  local name
  for name in $(named snapshots); do
    gcloud compute snapshots delete "$name" --no-user-output-enabled
  done
  authorize
  vm_id=$(get "instances/$vm" .id)
  disk_id=$(get "disks/$disk" .id)
  probe_stops
  probe_operations
  probe_disks
  probe_without_boot_disk
  fact "A disk can be deleted by its numeric ID" delete_disk "$disk_id"
}

# print_report RESULT
print_report() {
  local cloud="Google Cloud" commit
  [[ ! ${DISKPARK_SANDBOX:-} ]] || cloud="the sandbox"
  commit=$(git -C "$(dirname "${BASH_SOURCE[0]}")" rev-parse --short HEAD 2>/dev/null) || commit=unknown
  cat <<EOF

You can paste the rest into a public issue. It names no project, account or resource.

### diskpark acceptance check

Run on $cloud on $(date -u +%F), from commit $commit.

| Question | Answer |
|---|---|
EOF
  printf '%s\n' "${findings[@]}" "" "$1"
}

# The VM goes first, so that diskpark makes nothing new behind us.
clean_up() {
  local status=$? result=PASSED kind names name
  ((status == 0)) || result="FAILED at: $stage"
  step "Cleaning up"
  ! $paused || timer resume || { echo "could not resume the Cloud Scheduler job diskpark-sweep; do so now" >&2 && status=1; }
  for kind in instances disks snapshots; do
    names=$(named "$kind") || status=1
    for name in $names; do
      # Snapshots have no zone, so it goes in as a default.
      CLOUDSDK_COMPUTE_ZONE=$zone gcloud compute "$kind" delete "$name" --no-user-output-enabled ||
        { echo "could not delete $name; it costs money until you do" >&2 && status=1; }
    done
  done
  [[ $result == PASSED ]] || echo "If the disk was parked, diskpark may recover its snapshot. Then run: diskpark delete-snapshots $vm" >&2
  [[ $status == 0 || $result != PASSED ]] || result="FAILED at: $stage"
  print_report "$result"
  exit "$status"
}

project='' zone='' region='' subnet='' account='' terraform_dir='' patience=1800 yes=false paused=false
while (($#)); do
  [[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
  case $1 in
    --project | --zone | --region | --subnet | --service-account | --terraform-dir | --patience) (($# > 1)) || die "$1 needs a value" 2 ;;&
    --project) project=${2,,} && shift ;;
    --zone) zone=${2,,} && shift ;;
    --region) region=${2,,} && shift ;;
    --subnet) subnet=$2 && shift ;;
    --service-account) account=$2 && shift ;;
    --terraform-dir) terraform_dir=$2 && shift ;;
    --patience) patience=$2 && shift ;;
    --yes) yes=true ;;
    -h | --help) usage && exit ;;
    *) die "unknown option $1; see --help" 2 ;;
  esac
  shift
done
[[ $patience =~ ^[1-9][0-9]*$ ]] || die "--patience takes a number of seconds" 2
for tool in gcloud curl jq; do
  command -v "$tool" >/dev/null || die "$tool is not installed"
done
[[ $project ]] || project=$(gcloud config get project 2>/dev/null)
[[ $zone ]] || zone=$(gcloud config get compute/zone 2>/dev/null)
[[ $project && $zone ]] || die "gcloud has no default project or zone; pass --project and --zone" 2
[[ $region || ${DISKPARK_SANDBOX:-} ]] || region=${zone%-*} # The sandbox has no Cloud Scheduler.
export CLOUDSDK_CORE_PROJECT=$project CLOUDSDK_CORE_DISABLE_PROMPTS=1

vm=diskpark-check-$(od -An -N4 -tx4 /dev/urandom | tr -d ' ')
disk=$vm-data
cat <<EOF
This creates, in $project and $zone, and then deletes:
  the e2-micro VM $vm, with no external address
  its boot disk and the data disk $disk, 10 GB each
  three snapshots of the data disk, two of which diskpark takes
EOF
[[ ! $region ]] || echo "Meanwhile it pauses diskpark's sweep, so other VMs may be parked late, and their failed steps retried late."
if ! $yes; then
  read -rp "Go on? (yes/no) [no]: " answer || true
  [[ ${answer,,} == y || ${answer,,} == yes ]] || die "stopped; nothing was created"
fi

trap clean_up EXIT
identity=(--no-service-account)
[[ ! $account ]] || identity=(--service-account "$account")

stage="Pausing the sweep"
timer pause || die "cannot pause the sweep in $region; if diskpark is installed elsewhere, pass --region"
paused=true

step "Creating the VM"
compute instances create "$vm" --machine-type e2-micro --no-address ${subnet:+--subnet "$subnet"} "${identity[@]}" --no-scopes \
  --image-project debian-cloud --image-family debian-12 --boot-disk-size 10GB --boot-disk-device-name boot \
  --create-disk "name=$disk,device-name=data,size=10GB,type=pd-balanced" --labels diskpark=park,diskpark-after=now \
  --metadata "^~^startup-script=$guest_script" --verbosity=error

files_survive_parking
timer resume
paused=false
second_plan_is_empty
probe
