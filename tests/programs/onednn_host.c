/* Runs one matrix product three times through oneDNN's own shared library. */

#include <dnnl.h>
#include <stdio.h>

int main(void) {
  dnnl_engine_t engine = NULL;
  dnnl_stream_t stream = NULL;
  dnnl_engine_create(&engine, dnnl_cpu, 0);
  dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);

  static float data[3][256 * 256];
  const dnnl_dims_t dims[3] = {{64, 128}, {128, 256}, {64, 256}};
  dnnl_memory_desc_t layouts[3];
  dnnl_exec_arg_t arguments[3] = {{DNNL_ARG_SRC, NULL}, {DNNL_ARG_WEIGHTS, NULL}, {DNNL_ARG_DST, NULL}};
  for (int i = 0; i < 3; ++i) {
    data[i][0] = 3;
    dnnl_memory_desc_create_with_tag(&layouts[i], 2, dims[i], dnnl_f32, dnnl_ab);
    dnnl_memory_create(&arguments[i].memory, layouts[i], engine, data[i]);
  }
  dnnl_primitive_desc_t description = NULL;
  dnnl_primitive_t product = NULL;
  dnnl_matmul_primitive_desc_create(&description, engine, layouts[0], layouts[1], NULL, layouts[2], NULL);
  dnnl_primitive_create(&product, description);
  for (int run = 0; run < 3; ++run) dnnl_primitive_execute(product, stream, 3, arguments);
  dnnl_stream_wait(stream);
  printf("%g\n", data[2][0]);
  return 0;
}
