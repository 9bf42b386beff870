/* The C example without a connection to blendcheck: it reads jobs from one file and writes answers to another. */
#define BC_NO_STANDARD_STREAMS
#include "../c/blender.h"

typedef struct { FILE *jobs, *answers; } file_streams;

static size_t read_jobs(void *streams, void *bytes, size_t size) {
    return fread(bytes, 1, size, ((file_streams *)streams)->jobs);
}

static size_t write_answers(void *streams, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, ((file_streams *)streams)->answers);
}

int main(void) {
    const bc_runner runner = describe_blender();
    file_streams streams = {fopen("blend.jobs", "rb"), fopen("blend.answers", "wb")};
    const bc_io io = {read_jobs, write_answers, &streams};
    int status;
    if (!streams.jobs || !streams.answers) {
        perror("cannot open blend.jobs or blend.answers");
        return 2;
    }
    status = bc_serve_io(&runner, &io);
    return fclose(streams.answers) ? 2 : status;
}
