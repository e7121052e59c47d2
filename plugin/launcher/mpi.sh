# shellcheck shell=bash
# The launcher's defaults for Open MPI. A variable outranks the files of parameters, so one is set
# only where neither those files, nor the environment, nor a scheduler has a say.

# Prints the names of the parameters that are set, one in each line.
chosen_mpi_parameters() {
  local prefix file named
  prefix=$(readlink -f "$(command -v mpiexec)")
  prefix=${OPAL_PREFIX:-${prefix%/bin/*}}
  IFS=:, read -ra named <<<"${OMPI_MCA_mca_base_param_files:-}:${OMPI_MCA_mca_param_files:-}"
  compgen -e | sed -nE 's/^(OMPI|PRTE)_MCA_//p'
  for file in ~/.{openmpi,prte}/mca-params.conf "${named[@]}" \
    {/etc,/etc/openmpi,"$prefix/etc"}/{openmpi,prte}-mca-params.conf; do
    [[ ! -f $file || ! -r $file ]] || sed -nE 's/^\s*(\w+)\s*=.*/\1/p' "$file"
  done
}

# Lets Open MPI run as root and with more ranks than cores, and leaves the ranks' threads unbound.
set_mpi_defaults() {
  export OMPI_ALLOW_RUN_AS_ROOT=${OMPI_ALLOW_RUN_AS_ROOT:-1}
  export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=${OMPI_ALLOW_RUN_AS_ROOT_CONFIRM:-1}
  [[ -z ${SLURM_JOB_ID:-}${SLURM_JOBID:-}${PBS_JOBID:-}${LSB_JOBID:-}${PE_HOSTFILE:-}${FLUX_JOB_ID:-} ]] ||
    return 0
  local chosen placement='mapping_policy|rank_?file|cpus_per|_pernode|_n_per|ppr_|_by(core|node|slot)'
  chosen=$(chosen_mpi_parameters)
  if ! grep -qE "oversubscribe|hostfile|dash_host|set_default_slots|$placement" <<<"$chosen"; then
    export OMPI_MCA_rmaps_base_oversubscribe=1
    export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe # the same for Open MPI 5
  fi
  grep -qE "^hwloc_.*(bind|cpu_list|cpu_set|slot_list)|paffinity|$placement" <<<"$chosen" ||
    export OMPI_MCA_hwloc_base_binding_policy=none
}
