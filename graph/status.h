// The three outcomes other than success: a refusal, a failure and a broken invariant.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace fusewell {

// Why something was left alone: a clause that can follow "because", with no full stop.
struct Refusal {
  std::string reason;
};

template <typename... Parts>
Refusal Refuse(const Parts&... parts) {
  return {absl::StrCat(parts...)};
}

// A value, or the reason there is none.
template <typename T>
class OrRefusal {
 public:
  OrRefusal(T value) : state_(std::move(value)) {}            // NOLINT(*-explicit-constructor)
  OrRefusal(Refusal refusal) : state_(std::move(refusal)) {}  // NOLINT(*-explicit-constructor)

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Refusal& refusal() const { return std::get<1>(state_); }

 private:
  std::variant<T, Refusal> state_;
};

// The failure for bad input.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

}  // namespace fusewell

// Checked in every build. It throws, so that a plugin can catch it at its entry point and leave
// the host's process running.
#define FW_ASSERT(condition) \
  ((condition)               \
       ? void()              \
       : throw std::logic_error("internal error: " #condition " is false in " __FILE_NAME__))

#define FW_RETURN_IF_ERROR(expression)                                            \
  do {                                                                            \
    if (absl::Status fw_status = (expression); !fw_status.ok()) return fw_status; \
  } while (false)

#define FW_JOIN_TOKENS(a, b) a##b
#define FW_JOIN(a, b) FW_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define FW_ASSIGN_OR_RETURN(target, expression)                                         \
  auto FW_JOIN(fw_result, __LINE__) = (expression);                                     \
  if (!FW_JOIN(fw_result, __LINE__).ok()) return FW_JOIN(fw_result, __LINE__).status(); \
  target = *std::move(FW_JOIN(fw_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
