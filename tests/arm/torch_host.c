/* Runs one convolution through the C interface of the libtorch_cpu.so that it is given, and prints one result. */

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

typedef const int64_t* Sizes;
typedef int FromBlob(void*, int64_t, Sizes, Sizes, int64_t, int32_t, int32_t, int32_t, void**);
typedef int Convolution(void*, void*, void**, Sizes, int64_t, Sizes, int64_t, Sizes, int64_t, int32_t, Sizes, int64_t,
                        int64_t, void**);
typedef int GetData(void*, void**);

static float ones[2 * 16 * 16 * 16];

int main(int argc, char** argv) {
  void* torch = argc > 1 ? dlopen(argv[1], RTLD_LAZY) : NULL;
  if (torch == NULL) return puts(dlerror());
  for (size_t i = 0; i < sizeof ones / sizeof *ones; ++i) ones[i] = 1;

  const int32_t fp32 = 6, cpu = 0;
  FromBlob* from_blob = (FromBlob*)dlsym(torch, "aoti_torch_create_tensor_from_blob");
  void *image = NULL, *filters = NULL, *features = NULL, *data = NULL;
  from_blob(ones, 4, (int64_t[]){2, 16, 16, 16}, (int64_t[]){4096, 1, 256, 16}, 0, fp32, cpu, 0, &image);
  from_blob(ones, 4, (int64_t[]){32, 16, 3, 3}, (int64_t[]){144, 1, 48, 16}, 0, fp32, cpu, 0, &filters);
  const int64_t one[] = {1, 1}, zero[] = {0, 0};
  ((Convolution*)dlsym(torch, "aoti_torch_cpu_convolution"))(image, filters, NULL, one, 2, zero, 2, one, 2, 0, zero, 2,
                                                             1, &features);
  ((GetData*)dlsym(torch, "aoti_torch_get_data_ptr"))(features, &data);
  printf("result|%g\n", *(float*)data);
  return 0;
}
