// The bodies that most tests run. In each, $T is the element type and $A the reduced axes.
#pragma once

#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "test/cpu/harness.h"

namespace fusewell::cpu {

inline constexpr std::string_view kSoftmax =
    "e = exp(w - max(w, axes=$A)); y = e / sum(e, axes=$A)";
inline constexpr std::string_view kLogSoftmax =
    "s = w - max(w, axes=$A); y = s - log(sum(exp(s), axes=$A))";
inline constexpr std::string_view kLogSumExp =
    "m = max(w, axes=$A); s = where(is_inf(m), 0, m); y = s + log(sum(exp(w - s), axes=$A))";
inline constexpr std::string_view kLayerNorm =
    "y = (w - mean(w, axes=$A)) / sqrt(variance(w, axes=$A) + 1e-5)";
inline constexpr std::string_view kRmsNorm = "y = w / sqrt(mean(w * w, axes=$A) + 1e-6)";
inline constexpr std::string_view kVariance = "y = variance(w, axes=$A)";
inline constexpr std::string_view kMinMaxScale =
    "low = min(w, axes=$A); y = (w - low) / (max(w, axes=$A) - low)";

inline constexpr std::string_view kRowFormulas[] = {kSoftmax, kLogSoftmax, kLogSumExp,  kLayerNorm,
                                                    kRmsNorm, kVariance,   kMinMaxScale};

// The body that computes `y` from `w`, in fp32, with symbolic dimensions.
inline Graph RowBody(std::string_view formula, size_t rank, std::string_view axes,
                     DType dtype = DType::kF32) {
  const std::string dims = std::string("a,b,c,d,e").substr(0, 2 * rank - 1);
  return Body(absl::StrCat("x: $T[", dims, "]; w = cast(x, to=f32); ",
                           absl::StrReplaceAll(formula, {{"$A", axes}}), "; return cast(y, to=$T)"),
              dtype);
}

}  // namespace fusewell::cpu
