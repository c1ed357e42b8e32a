/* XNNPACK's benchmark allocates through a table that its shared library hides, so it gets its own. */

#include "xnnpack/allocator.h"

struct xnn_parameters xnn_params;

__attribute__((constructor)) static void use_default_allocator(void) { xnn_params.allocator = xnn_default_allocator; }
