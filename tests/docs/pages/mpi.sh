# shellcheck shell=bash
# Open MPI refuses root, and more ranks than cores, unless it is told.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

# mpi4py's wheel knows MPICH as libmpi.so.12, which Debian renames.
prepare() {
    local mpich
    mpich=$(ldd "$BUILD/lib/libequigrad-mpi.so" | awk '$1 == "libmpich.so.12" { print $3 }')
    [ -z "$mpich" ] || ln -sf "$mpich" "$LIBRARIES/libmpi.so.12"
}

verify() {
    [ "$(uniq -c hashes | awk '{ print $1 }')" = 3 ] # one hash, from 1, 4 and 2 ranks
    mpiexec -n 3 ./program fail
}
