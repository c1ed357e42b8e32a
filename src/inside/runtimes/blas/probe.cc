#include "inside/runtimes/blas/probe.h"

#include "inside/probe/patch.h"
#include "inside/probe/remembered_ids.h"
#include "inside/probe/scoped.h"

namespace opscope::blas {
namespace {

// An integer or pointer argument. Each takes one register or stack slot, so one signature serves both the 32-bit and
// the 64-bit interface. Sizes are read from the low 32 bits.
using Word = uintptr_t;

enum class Routine : uint8_t { gemm, gemv, syrk };
constexpr std::array<std::string_view, 3> routine_names = {"gemm", "gemv", "syrk"};

// Prevents a second span when one routine calls another, as cblas_sgemm may call sgemm_.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool in_routine = false;

// The product of an m×k matrix and a k×n matrix.
struct Product {
  int32_t m, n, k;
};

template <class Real>
std::string name_of(Routine routine) {
  return (sizeof(Real) == 4 ? "s" : "d") + std::string(routine_names[static_cast<size_t>(routine)]);
}

template <class Real>
recorder::Scope span_of(Routine routine, Product product) {
  const auto key =
      recorder::Fingerprint().add(probe.runtime).add(sizeof(Real)).add(product.m).add(product.n).add(product.k);
  const auto make_shapes = [&] {
    const ElementType type = sizeof(Real) == 4 ? ElementType::fp32 : ElementType::fp64;
    return Shapes{.inputs = {{type, {product.m, product.k}}, {type, {product.k, product.n}}},
                  .outputs = {{type, {product.m, product.n}}}};
  };
  const SpanIds ids = remembered_ids(recorder::Fingerprint(key).add(static_cast<uint64_t>(routine)), [&] {
    const auto name = name_of<Real>(routine);
    return SpanIds{recorder::named_site(Level::kernel, name, name, Role::work, dialects::blas),
                   recorder::intern(key, make_shapes)};
  });
  return recorder::Scope(ids.site, ids.shapes);
}

Product product_of(Routine routine, bool transposed, std::array<int32_t, 3> sizes) {
  if (routine == Routine::gemm) return {sizes[0], sizes[1], sizes[2]};
  if (routine == Routine::syrk) return {sizes[0], sizes[0], sizes[1]};
  return transposed ? Product{sizes[1], 1, sizes[0]} : Product{sizes[0], 1, sizes[1]};
}

// In each routine the sizes follow the options, such as whether to transpose. The Fortran interface passes every
// argument by address.
template <class Real, Routine routine, bool fortran, class... Arguments>
void timed(void (*real)(Arguments...), Arguments... arguments) {
  if (in_routine || !recorder::enabled()) return real(arguments...);
  const std::array<Word, sizeof...(Arguments)> words = {[](auto argument) -> Word {
    if constexpr (std::is_same_v<decltype(argument), Word>) return argument;
    return 0;
  }(arguments)...};
  const size_t first_size = (routine == Routine::gemv ? 1 : 2) + (fortran ? 0 : 1);
  std::array<int32_t, 3> sizes{};
  for (size_t i = 0; i < (routine == Routine::gemm ? 3 : 2); ++i) {
    const Word word = words[first_size + i];
    sizes[i] = fortran ? *reinterpret_cast<const int32_t*>(word) : static_cast<int32_t>(word);
  }
  constexpr int32_t cblas_no_transpose = 111;
  const bool transposed = fortran ? (*reinterpret_cast<const char*>(words[0]) | ' ') != 'n'
                                  : static_cast<int32_t>(words[1]) != cblas_no_transpose;
  const Scoped nested(in_routine, true);
  const recorder::Scope span = span_of<Real>(routine, product_of(routine, transposed, sizes));
  real(arguments...);
}

template <class Real, Routine routine, bool fortran, class... Arguments>
Result<> watch(const Library& library) {
  const std::string plain = fortran ? name_of<Real>(routine) + "_" : "cblas_" + name_of<Real>(routine);
  for (const std::string& name : {plain, plain + "64_", "scipy_" + plain, "scipy_" + plain + "64_"}) {
    if (library.exports(name)) TRY(redirect<timed<Real, routine, fortran, Arguments...>>(library, name));
  }
  return {};
}

template <class R, class W = Word>
Result<> watch_precision(const Library& library) {
  TRY(watch<R, Routine::gemm, false, W, W, W, W, W, W, R, W, W, W, W, R, W, W>(library));
  TRY(watch<R, Routine::gemv, false, W, W, W, W, R, W, W, W, W, R, W, W>(library));
  TRY(watch<R, Routine::syrk, false, W, W, W, W, W, R, W, W, R, W, W>(library));
  // The Fortran forms end with hidden arguments, which are the lengths of their option strings.
  TRY(watch<R, Routine::gemm, true, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W>(library));
  TRY(watch<R, Routine::gemv, true, W, W, W, W, W, W, W, W, W, W, W, W>(library));
  return watch<R, Routine::syrk, true, W, W, W, W, W, W, W, W, W, W, W, W>(library);
}

}  // namespace

Result<> attach(const Library& library) {
  TRY(watch_precision<float>(library));
  return watch_precision<double>(library);
}

std::span<const Probe> probes() { return {&probe, 1}; }

}  // namespace opscope::blas
