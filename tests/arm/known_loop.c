/* Preloaded, this replaces the C library's asinhf with a loop of 2 × 5,000,000 instructions. ONNX Runtime's operator
   Asinh calls it once for each element. */

float asinhf(float value) {
  long rounds = 5000000;
  __asm__ volatile("1: subs %0, %0, 1\nb.ne 1b" : "+r"(rounds) : : "cc");
  return value;
}
