#!/usr/bin/env bash
# Installs, upgrades or removes diskpark, for those who would rather not write
# Terraform. It applies the module in ../terraform, and keeps the state and the
# settings in a bucket, so that any later clone can take over.
# shellcheck disable=SC2016 # the $names in single quotes are jq's
set -euo pipefail

readonly oldest_terraform=1.9 # as in terraform/versions.tf
readonly fetched_terraform=1.15.5
readonly tested_provider='~> 7.33'     # the module allows newer ones
readonly pauses=(15 45 120 120 120 180) # ten minutes in all
readonly releases=${DISKPARK_TERRAFORM_RELEASES:-https://releases.hashicorp.com/terraform}
readonly firestore=${CLOUDSDK_API_ENDPOINT_OVERRIDES_FIRESTORE:-https://firestore.googleapis.com/}

usage() {
  cat <<'EOF'
usage: deploy/install.sh [OPTION]...

Installs diskpark. Run it again to upgrade or to change a setting.

  --project ID       the project to install in (default: gcloud's)
  --region REGION    the region for diskpark's functions and its database (the
                     ledger); it cannot be changed after the installation
  --set NAME=VALUE   set a Terraform variable (see docs/install.md); VALUE is
                     JSON or plain text, and null goes back to the default
  --yes              do not ask questions; use the defaults and answer yes
  --check            change nothing; exit with 3 if a run would change something
  --uninstall        remove diskpark; run `diskpark release --all` first
EOF
}

say() { printf '\n==> %s\n' "$*"; }

die() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

# ask QUESTION DEFAULT prints the answer, without spaces and in lower case.
ask() {
  local answer=''
  if ! $yes; then
    read -rp "$1 [$2]: " answer || die "no answer to \"$1\"; pass --yes to run without a terminal"
  fi
  tr -d '[:space:]' <<<"${answer:-$2}" | tr '[:upper:]' '[:lower:]'
}

confirm() {
  $yes && return
  local answer
  answer=$(ask "$1 (yes/no)" no) || exit
  [[ $answer == y || $answer == yes ]] || die "stopped; the plan was not applied"
}

# patiently WHAT COMMAND... tries a command until it works. In a new project much
# fails at first, while Google sets up its APIs and agents there.
patiently() {
  local pause
  for pause in "${pauses[@]}"; do
    "${@:2}" && return
    say "That failed, which is common in a project that is new to these services. Trying again in $pause seconds"
    sleep "$pause"
  done
  "${@:2}" || die "$1 kept failing for ten minutes; fix the error above, then run this again"
}

# Settings are the module's arguments, as one JSON object.
setting() { jq -r "$1 // empty" <<<"$settings"; }
change_settings() { settings=$(jq -S "$@" <<<"$settings"); }
database() { setting '.database // "diskpark"'; }
apply_overrides() { change_settings --argjson overrides "$overrides" '. + $overrides | del(.[] | nulls)'; }

parse_arguments() {
  action=install project='' region='' yes=false overrides='{}'
  while (($#)); do
    [[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
    case $1 in
      --project | --region | --set) (($# > 1)) || die "$1 needs a value" 2 ;;&
      --project) project=${2,,} && shift ;;
      --region) region=${2,,} && shift ;;
      --set) override "$2" && shift ;;
      --yes) yes=true ;;
      --check) action=check yes=true ;;
      --uninstall) action=uninstall ;;
      -h | --help) usage && exit ;;
      *) die "unknown option $1; see --help" 2 ;;
    esac
    shift
  done
}

override() {
  local name=${1%%=*} names
  names=$(sed -En '/"(project|region)"/d; s/^variable "(.*)".*/\1/p' "$repository/terraform/variables.tf")
  if [[ $1 != *=* ]] || ! grep -qxF -- "$name" <<<"$names"; then
    die "--set takes NAME=VALUE, where NAME is one of: ${names//$'\n'/, }" 2
  fi
  overrides=$(jq --arg name "$name" --arg value "${1#*=}" '.[$name] = ($value | try fromjson catch $value)' <<<"$overrides")
}

choose_project() {
  [[ $project ]] || project=$(ask "Project" "$(gcloud config get project 2>/dev/null)")
  [[ $project ]] || die "no project is set; pass --project ID" 2
  local found
  found=$(gcloud projects describe "$project" --format='value(projectId,projectNumber)') ||
    die "cannot read project $project; check its ID, and that you have run: gcloud auth login"
  read -r project number <<<"$found"
  export CLOUDSDK_CORE_PROJECT=$project CLOUDSDK_CORE_DISABLE_PROMPTS=1
  # Terraform bills its calls to this project, whichever one the shell had named.
  export GOOGLE_CLOUD_QUOTA_PROJECT=$project
  unset GOOGLE_BILLING_PROJECT USER_PROJECT_OVERRIDE
  bucket=diskpark-state-$number
  lock=gs://$bucket/terraform/default.tflock

  gcloud auth application-default print-access-token >/dev/null ||
    die "Terraform has no credentials; run: gcloud auth application-default login"
}

# Only a failed listing may stop us here, and only a clean one may say "absent":
# taking an error for a first installation would reset every setting. Listing
# also passes over a bucket of this name that belongs to someone else.
load_settings() {
  local buckets objects
  settings='' has_bucket=false
  buckets=$(gcloud storage buckets list --format='value(name)')
  grep -qxF "$bucket" <<<"$buckets" || return 0
  has_bucket=true
  objects=$(gcloud storage ls "gs://$bucket")
  if grep -qxF "gs://$bucket/settings.json" <<<"$objects"; then
    settings=$(gcloud storage cat "gs://$bucket/settings.json")
  fi
}

save_settings() {
  gcloud storage cp - "gs://$bucket/settings.json" --no-user-output-enabled <<<"$settings"
}

# list_vms prints the VMs of every project that the settings name, as JSON arrays.
list_vms() {
  local each
  for each in "$project" $(setting '.watched_projects[]?'); do
    gcloud compute instances list --project "$each" --format='json(name,zone,labels,serviceAccounts,metadata.items)' || return
  done
}

# Terraform needs the first three to plan at all, and gcloud the others to list regions and accounts.
enable_apis() {
  gcloud services enable {serviceusage,cloudresourcemanager,storage,cloudscheduler,firestore,compute,iam}.googleapis.com
}

# find_regions sets regions to those that offer both Cloud Scheduler and Firestore.
find_regions() {
  local timers ledgers
  timers=$(gcloud scheduler locations list --format='value(locationId)') &&
    ledgers=$(gcloud firestore locations list --format='value(locationId)') &&
    regions=$(comm -12 <(sort <<<"$timers") <(sort <<<"$ledgers"))
}

offered() { grep -qxF -- "$region" <<<"$regions"; }

# The ledger cannot move, so a region is checked before anything is put there.
choose_region() {
  local nearby problem
  [[ $region ]] || region=$(ask "Region for the functions" "$(gcloud config get compute/region 2>/dev/null | grep . || echo us-central1)")
  [[ $region =~ ^[a-z]+-[a-z]+[0-9]+$ ]] || die "the region must look like europe-west1, not \"$region\"" 2
  enable_apis
  patiently "listing the regions" find_regions
  until offered; do
    nearby=$(grep -F -- "${region%%-*}-" <<<"$regions" || echo "$regions")
    problem="$region does not offer both Cloud Scheduler and Firestore. Your VMs can stay there; for diskpark, choose one of: ${nearby//$'\n'/, }"
    ! $yes || die "$problem" 2
    say "$problem"
    region=$(ask "Region for the functions" "${nearby%%$'\n'*}")
  done
}

keep_region() {
  [[ ! $region || $region == "$(setting .region)" ]] ||
    die "diskpark is installed in $(setting .region), and its database (the ledger) cannot move; to use another region, uninstall diskpark first" 2
  region=$(setting .region)
  enable_apis
  if find_regions && ! offered; then
    die "this installation cannot be finished, as $region does not offer both Cloud Scheduler and Firestore; run this with --uninstall, then with another --region"
  fi
}

choose_settings() {
  local first=false email ledger
  if [[ $settings ]]; then
    keep_region
  else
    first=true settings='{}'
    choose_region
    change_settings --arg project "$project" --arg region "$region" '{$project, $region}'
    if ! jq -e 'has("alert_emails")' <<<"$overrides" >/dev/null; then
      email=$(ask "Email for alerts, or none" "$(gcloud config get account 2>/dev/null | grep -v gserviceaccount.com || echo none)")
      [[ $email == none ]] || change_settings --arg email "$email" '.alert_emails = ($email | split(","))'
    fi
  fi
  ledger=$(database)
  apply_overrides
  $first || [[ $(database) == "$ledger" ]] || die "diskpark's ledger is the database $ledger, and cannot move; to use another database, uninstall diskpark first" 2

  check_listed_accounts
  if ! jq -e 'has("vm_service_accounts")' <<<"$overrides" >/dev/null; then
    add_vm_accounts
    [[ $(setting .vm_service_accounts) ]] || check_default_accounts
  fi
}

# readable ACCOUNT asks Google once about each service account.
declare -A described
readable() {
  if [[ ! ${described[$1]:-} ]]; then
    gcloud iam service-accounts describe "$1" >/dev/null && described[$1]=true || described[$1]=false
  fi
  ${described[$1]}
}

# A grant on a deleted account fails the whole apply. But to drop a listed one
# over a passing error would keep its VMs' parked disks from coming back.
check_listed_accounts() {
  local account
  for account in $(setting '.vm_service_accounts[]?'); do
    readable "$account" || die "cannot read the service account $account. If it is gone, add: --set 'vm_service_accounts=$(
      jq -c --arg account "$account" '.vm_service_accounts - [$account]' <<<"$settings"
    )'"
  done
}

# A first installation takes the account of each VM that diskpark could park.
# Later runs add only those of enrolled VMs, so a list that was cut stays cut.
add_vm_accounts() {
  local found
  found=$(list_vms | jq -rs --argjson first "$first" '
    def in_a_group: any(.metadata.items[]?; .key == "created-by") or (.labels | has("goog-dataproc-cluster-name"));
    [.[][] | .labels //= {} | select(.labels.diskpark or ($first and (in_a_group | not))) | .serviceAccounts[]?.email]
    | unique[]')
  add_accounts "$found"
}

# With no list the module takes each project's default account, which many
# projects have deleted. Then the others are listed instead.
check_default_accounts() {
  local each defaults="$number-compute@developer.gserviceaccount.com"
  for each in $(setting '.watched_projects[]?'); do
    defaults+=" $(gcloud projects describe "$each" --format='value(projectNumber)')-compute@developer.gserviceaccount.com"
  done
  for each in $defaults; do
    readable "$each" || { add_accounts "$defaults" && return; }
  done
}

add_accounts() {
  local account
  for account in $1; do
    change_settings '.vm_service_accounts //= []'
    if readable "$account"; then
      change_settings --arg account "$account" '.vm_service_accounts |= (. + [$account] | unique)'
    else
      say "Not adding $account, because it is deleted or you may not read it. The disks of VMs that use this service account will not be parked"
    fi
  done
}

recent_enough() {
  local version
  version=$("$1" version -json 2>/dev/null | jq -er .terraform_version 2>/dev/null) &&
    printf '%s\n' "$oldest_terraform" "$version" | sort -CV
}

# Cloud Shell has an old Terraform or none, so this may fetch one for itself.
find_terraform() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/diskpark/terraform-$fetched_terraform archive
  for terraform in terraform tofu "$cache/terraform"; do
    recent_enough "$terraform" && return
  done
  say "Fetching Terraform $fetched_terraform into $cache, as there is no Terraform $oldest_terraform or newer"
  archive=terraform_${fetched_terraform}_$(uname -sm | tr '[:upper:] ' '[:lower:]_' | sed 's/x86_64/amd64/; s/aarch64/arm64/').zip
  curl -fsSL -o "$scratch/$archive" "$releases/$fetched_terraform/$archive"
  curl -fsSL "$releases/$fetched_terraform/terraform_${fetched_terraform}_SHA256SUMS" |
    grep -F " $archive" | (cd "$scratch" && sha256sum --check --quiet) ||
    die "$archive does not match its published checksum"
  mkdir -p "$cache"
  unzip -qo "$scratch/$archive" terraform -d "$cache"
}

# A hangup would kill Terraform with its state unsaved and locked, so it works on.
tf() (
  trap '' HUP
  TF_IN_AUTOMATION=1 TF_INPUT=0 TF_DATA_DIR=$scratch exec "$terraform" -chdir="$work" "$@"
)

write_configuration() {
  jq --arg bucket "$bucket" --arg version "$tested_provider" '{
    terraform: {
      backend: {gcs: {$bucket, prefix: "terraform"}},
      required_providers: {google: {source: "hashicorp/google", $version}}
    },
    module: {diskpark: (. + {source: "./repository/terraform"})}
  }' <<<"$settings" >"$work/main.tf.json"
}

# When Terraform cannot store its state it leaves errored.tfstate where it runs.
# So it runs in the home directory, which is all that outlives a Cloud Shell session.
start_terraform() {
  runs=${XDG_STATE_HOME:-$HOME/.local/state}/diskpark/$project
  mkdir -p "$runs"
  work=$(mktemp -d "$runs/run.XXXXXX")
  find_terraform
  ln -s "$repository" "$work/repository" # an absolute source would be copied, without the Go code beside it
  write_configuration
  patiently "starting Terraform" init
  tf validate >/dev/null || die "Terraform refuses these settings; see its message above" 2
}

init() { tf init >/dev/null; }

unlock_advice() { echo "If no other run of this script is in progress, remove the lock with: gcloud storage rm $lock"; }

# take_over picks up after a run that was cut off.
take_over() {
  local holder unsaved
  if holder=$(gcloud storage cat "$lock" 2>/dev/null); then
    die "Terraform's state is locked by $(jq -r '"\(.Who), since \(.Created)"' <<<"$holder"). $(unlock_advice)"
  fi
  for unsaved in "$runs"/*/errored.tfstate; do
    [[ -e $unsaved ]] || continue
    say "Storing the state that Terraform left in $unsaved. If Terraform refuses it because the stored state is newer, delete that file"
    tf state push "$unsaved" || return
    rm "$unsaved"
  done
}

# A grant goes with its account, but Google may answer 403 for it, which fails every plan.
forget_dead_grants() {
  local grant account
  for grant in $(tf state list 2>/dev/null | grep -F 'google_service_account_iam_member.act_as['); do
    account=$(cut -d'"' -f2 <<<"$grant")
    readable "$account" && continue
    say "Removing the grant on $account from Terraform's state, because that account cannot be read. If it still exists, remove diskpark-worker from its IAM policy yourself"
    tf state rm "$grant" || return
  done
}

# plan saves and shows a plan, and sets changes to whether there is something to do.
plan() {
  local status=0
  tf plan -detailed-exitcode -out=plan "$@" || status=$?
  case $status in
    0) changes=false ;;
    2) changes=true ;;
    *) return 1 ;;
  esac
}

prepare() { take_over && forget_dead_grants; }
plan_removal() { prepare && plan -destroy; }

# Each try is planned and shown. One yes covers them all, as they have the same goal.
apply() {
  prepare && plan || return
  $changes || return 0
  $approved || confirm "Apply this plan?"
  approved=true
  save_settings && tf apply plan
}

# heartbeat prints when a worker last recorded a sweep, if it ever has.
heartbeat() {
  printf 'Authorization: Bearer %s' "$(gcloud auth print-access-token)" |
    curl -sS -H @- "${firestore}v1/projects/$project/databases/$(database)/documents/meta/heartbeat" |
    jq -r '.updateTime // empty'
}

# A new heartbeat has passed through the timer, the sweep, a topic, a worker and
# the ledger, so it shows that each of them works.
await_sweep() {
  local before now try
  say "Waiting for a sweep, diskpark's regular check of all VMs, to show that the installation works"
  before=$(heartbeat)
  for ((try = 0; try < 60; try++)); do
    ((try % 6)) || gcloud scheduler jobs run diskpark-sweep --location "$region" || true # refused while one runs
    sleep 10
    now=$(heartbeat) && [[ $now && $now != "$before" ]] && return
  done
  die "diskpark is deployed, but no sweep finished in ten minutes; see: gcloud functions logs read diskpark-sweep --region $region --project $project"
}

install() {
  choose_settings
  say "Settings"
  echo "$settings"
  if ! $has_bucket; then
    say "Creating gs://$bucket for Terraform's state and these settings"
    gcloud storage buckets create "gs://$bucket" --location "$region" --uniform-bucket-level-access --public-access-prevention
    gcloud storage buckets update "gs://$bucket" --versioning
  fi
  start_terraform
  approved=false
  patiently "the plan or the apply" apply
  save_settings
  await_sweep
  say "diskpark is running. To park a VM's data disks whenever it is stopped:"
  printf '\n    gcloud compute instances add-labels VM --zone ZONE --project %s --labels=diskpark=park\n\n' "$project"
}

check() {
  apply_overrides
  start_terraform
  plan -lock=false || die "Terraform could not make a plan; see its message above"
  ! $changes || die "the installation differs from this source code and the saved settings; to update it, run this without --check" 3
}

# snapshot_only prints each disk of which nothing but diskpark's snapshots is left.
snapshot_only() {
  local each disks
  for each in "$project" $(setting '.watched_projects[]?'); do
    disks=$(gcloud compute disks list --project "$each" --format='value(selfLink)') || return
    gcloud compute snapshots list --project "$each" --filter='labels.diskpark-vm:*' --format='value(sourceDisk)' |
      awk 'NR == FNR { exists[$0]; next } !($0 in exists) { sub(".*/projects/", "  "); print }' <(echo "$disks") - | sort -u || return
  done
}

# destroy lifts the two protections by hand, as an apply would fail on a broken
# installation. It leaves Google's agents their roles, which the whole project relies on.
destroy() {
  local state databases kept
  take_over && state=$(tf state list) || return
  if grep -qF google_firestore_database.ledger <<<"$state"; then
    databases=$(gcloud firestore databases list --format='value(name.basename())') || return
    if grep -qxF "$(database)" <<<"$databases"; then
      gcloud firestore databases update --database "$(database)" --no-delete-protection >/dev/null || return
    fi
  fi
  mapfile -t kept < <(grep -E '\.deletion_protection$|\.google_project_iam_member\.agent\[' <<<"$state")
  ((${#kept[@]} == 0)) || tf state rm "${kept[@]}" || return
  tf destroy -auto-approve
}

uninstall() {
  local enrolled absent
  enrolled=$(list_vms | jq -rs '[.[][] | select(.labels.diskpark) | .name] | join(", ")')
  [[ ! $enrolled ]] || die "these VMs are still enrolled, and their disks may be parked: $enrolled. First run: diskpark release --all"
  # A release takes the labels off first, so one that failed leaves no VM enrolled.
  absent=$(snapshot_only)
  if [[ $absent ]]; then
    say "These disks exist only as snapshots, and nothing will bring them back by itself:"
    echo "$absent"
    ! $yes || die "restore them with diskpark restore, or run this without --yes to leave them as snapshots"
    confirm "Leave them as snapshots?"
  fi
  change_settings '.deletion_protection = false'
  start_terraform
  patiently "the plan" plan_removal
  if $changes; then
    confirm "Remove all of this, including diskpark's database (the ledger)?"
    patiently "the removal" destroy
  fi
  gcloud storage rm "gs://$bucket/settings.json"
  say "diskpark is removed. Its snapshots stay. To delete Terraform's state too: gcloud storage rm --recursive gs://$bucket"
}

# Bash runs this only after the command at work has ended, so Terraform has written all that it will.
interrupted() {
  [[ $work ]] || exit "$1"
  die "interrupted; run this again to continue. Terraform's state may still be locked. $(unlock_advice)" "$1"
}

clean_up() {
  rm -rf "$scratch"
  if [[ $work && -e $work/errored.tfstate ]]; then
    echo "install.sh: Terraform could not store its state. It is kept in $work/errored.tfstate; run this again on this machine to store it." >&2
  elif [[ $work ]]; then
    rm -rf "$work"
  fi
}

for program in gcloud jq curl; do
  command -v "$program" >/dev/null || die "$program is not installed; install it, or use Cloud Shell, which has everything that this script needs"
done
repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
parse_arguments "$@"
scratch=$(mktemp -d) work=''
trap clean_up EXIT
trap 'interrupted 129' HUP
trap 'interrupted 130' INT
trap 'interrupted 143' TERM

choose_project
load_settings
[[ $settings || $action == install ]] || die "this script has not installed diskpark in $project"
case $action in
  install) install ;;
  check) check ;;
  uninstall) uninstall ;;
esac
