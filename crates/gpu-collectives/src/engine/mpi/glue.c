/* MPI behind plain types, since each implementation has its own handles and constants. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { ALL_REDUCE, REDUCE, REDUCE_SCATTER, ALL_GATHER, BROADCAST, SEND, RECEIVE };

/* Whether this call started MPI, whether it allows enough threads, and this process's place. */
int streamexec_mpi_start(int* is_own, int* is_threaded, int* rank, int* size) {
    int started = 0, level = 0, code;
    MPI_Initialized(&started);
    *is_own = !started;
    code = started ? MPI_Query_thread(&level) : MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    if (code != MPI_SUCCESS) return code;
    *is_threaded = level == MPI_THREAD_MULTIPLE;
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    return MPI_Comm_size(MPI_COMM_WORLD, size);
}

int streamexec_mpi_has_ended(void) {
    int ended = 0;
    MPI_Finalized(&ended);
    return ended;
}

void streamexec_mpi_end(void) {
    MPI_Finalize();
}

void streamexec_mpi_describe(int code, char* text, size_t capacity) {
    char words[MPI_MAX_ERROR_STRING] = "";
    int len;
    MPI_Error_string(code, words, &len);
    strncpy(text, words, capacity - 1);
}

int streamexec_mpi_join(MPI_Comm** comm, MPI_Request** request) {
    *comm = malloc(sizeof **comm);
    *request = malloc(sizeof **request);
    return *comm && *request ? MPI_Comm_idup(MPI_COMM_WORLD, *comm, *request) : MPI_ERR_NO_MEM;
}

int streamexec_mpi_return_errors(MPI_Comm* comm) {
    return MPI_Comm_set_errhandler(*comm, MPI_ERRORS_RETURN);
}

int streamexec_mpi_leave(MPI_Comm* comm) {
    int code = MPI_Comm_free(comm);
    free(comm);
    return code;
}

/* `element` is NCCL's number, and not that of a 16-bit float. */
int streamexec_mpi_begin(MPI_Comm* comm, int kind, void* to, const void* from, int count, int element,
                         int reduction, int rank, MPI_Request** request) {
    MPI_Datatype types[] = {MPI_INT8_T,   MPI_UINT8_T,       MPI_INT32_T, MPI_UINT32_T, MPI_INT64_T,
                            MPI_UINT64_T, MPI_DATATYPE_NULL, MPI_FLOAT,   MPI_DOUBLE};
    MPI_Op reductions[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
    MPI_Datatype of = types[element];
    MPI_Op by = reductions[reduction];
    MPI_Request* it = *request = malloc(sizeof *it);
    if (!it) return MPI_ERR_NO_MEM;
    switch (kind) {
    case ALL_REDUCE: return MPI_Iallreduce(from, to, count, of, by, *comm, it);
    case REDUCE: return MPI_Ireduce(from, to, count, of, by, rank, *comm, it);
    case REDUCE_SCATTER: return MPI_Ireduce_scatter_block(from, to, count, of, by, *comm, it);
    case ALL_GATHER: return MPI_Iallgather(from, count, of, to, count, of, *comm, it);
    case BROADCAST: return MPI_Ibcast(to, count, of, rank, *comm, it);
    case SEND: return MPI_Isend(from, count, of, rank, 0, *comm, it);
    default: return MPI_Irecv(to, count, of, rank, 0, *comm, it);
    }
}

/* Frees the request once it is done. */
int streamexec_mpi_test(MPI_Request* request, int* is_done) {
    int code = MPI_Test(request, is_done, MPI_STATUS_IGNORE);
    if (code == MPI_SUCCESS && *is_done) free(request);
    return code;
}
