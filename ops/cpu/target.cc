#include "ops/cpu/target.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "graph/status.h"
#include "ops/cpu/simd.h"
#include "ops/cpu/simd/targets.h"
#include "ops/cpu/x86/compile.h"

// After targets.h.
#include "hwy/highway.h"
#include "hwy/targets.h"

namespace fusewell::cpu {

// The files in simd/ define these, once per target.
#define FW_DECLARE_TARGET(target, space)                       \
  namespace space {                                            \
  std::shared_ptr<const Executable> Interpret(const Routine&); \
  Move GatherOf(DType);                                        \
  Move ScatterOf(DType);                                       \
  }
HWY_VISIT_TARGETS(FW_DECLARE_TARGET)

namespace {

std::string NameOfTarget(int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_NEON_WITHOUT_AES) return "neon";
  return absl::AsciiStrToLower(hwy::TargetName(target));
}

[[maybe_unused]] void PreferGeneratedCode(std::string_view name, decltype(Target::compile) compile,
                                          std::vector<Target>& targets) {
  const auto interpreted = std::ranges::find(targets, name, &Target::name);
  if (interpreted == targets.end()) return;
  Target generated = *interpreted;
  generated.interprets = false;
  generated.compile = compile;
  generated.streams_any_floats = name == "avx512";
  interpreted->name += "-interpreted";
  targets.insert(targets.begin(), std::move(generated));
}

std::vector<Target> SupportedTargets() {
  std::vector<Target> targets;
  // A better target has a lower bit.
  for (int64_t left = hwy::SupportedTargets() & HWY_TARGETS; left != 0; left &= left - 1) {
    const int64_t best = left & -left;
// The baseline is visited twice.
#define FW_ADD_TARGET(target, space)                                                      \
  if (best == (target)) {                                                                 \
    targets.push_back(                                                                    \
        {NameOfTarget(best), true, space::Interpret, space::GatherOf, space::ScatterOf}); \
    continue;                                                                             \
  }
    HWY_VISIT_TARGETS(FW_ADD_TARGET)
  }
#if HWY_ARCH_X86_64
  if (x86::CanGenerateCode()) {
    PreferGeneratedCode("avx2", x86::CompileForAvx2, targets);
    PreferGeneratedCode("avx512", x86::CompileForAvx512, targets);
  }
#endif
  return targets;
}

const std::vector<Target>& Targets() {
  static const auto* const kTargets = new std::vector<Target>(SupportedTargets());
  return *kTargets;
}

}  // namespace

std::vector<std::string> SimdTargets() {
  std::vector<std::string> names;
  for (const Target& target : Targets()) names.push_back(target.name);
  return names;
}

absl::StatusOr<const Target*> FindTarget(std::string_view name) {
  if (name.empty()) {
    const char* chosen = std::getenv("FUSEWELL_SIMD");
    if (chosen == nullptr || *chosen == '\0') return &Targets().front();
    name = chosen;
  }
  for (const Target& target : Targets()) {
    if (target.name == name) return &target;
  }
  return Invalid("this machine has no SIMD target '", name, "'; it has ",
                 absl::StrJoin(SimdTargets(), ", "));
}

absl::StatusOr<std::string_view> DefaultSimdTarget() {
  FW_ASSIGN_OR_RETURN(const Target* target, FindTarget({}));
  return target->name;
}

}  // namespace fusewell::cpu
