// Where C++ outcomes become C ones.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "plugin/c_api/fusewell.h"

namespace fusewell::c_api {

// Runs `body`. A failure or an exception leaves "<who>: <message>" as this thread's last error.
fwStatus Guard(std::string_view who, absl::FunctionRef<absl::Status()> body) noexcept;

const char* LastError();

}  // namespace fusewell::c_api
