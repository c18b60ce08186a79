// The border with ONNX Runtime. On this side of it failures are exceptions, as in ONNX Runtime's
// own C++ wrappers, and Guard turns them into a status before they can cross.
#pragma once

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "onnxruntime_cxx_api.h"

namespace fusewell::ort {

// The oldest API that the plugin runs on: ONNX Runtime 1.24's.
inline constexpr uint32_t kApiVersion = 24;

// The body of every function that ONNX Runtime calls.
template <typename Function>
OrtStatus* Guard(const Function& function) noexcept {
  try {
    function();
    return nullptr;
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, absl::StrCat("Fusewell: ", error.what()).c_str());
  }
}

template <typename... Parts>
[[noreturn]] void Throw(const Parts&... parts) {
  throw std::runtime_error(absl::StrCat(parts...));
}

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) Throw(result.status().message());
  return *std::move(result);
}

}  // namespace fusewell::ort
