/* Serves the blender on standard input and output. */
#include "blender.h"

int main(void) {
    const bc_runner runner = describe_blender();
    return bc_serve(&runner);
}
