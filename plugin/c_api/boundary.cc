#include "plugin/c_api/boundary.h"

#include <array>
#include <new>
#include <system_error>

#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "plugin/c_api/call.h"

namespace fusewell::c_api {
namespace {

// Of a fixed size, so that it can report a lack of memory.
thread_local std::array<char, 1024> last_error;

fwStatus Fail(fwStatus status, std::string_view who, std::string_view message) {
  // The registry's messages name the op already.
  if (std::string_view rest = message;
      absl::ConsumePrefix(&rest, who) && absl::ConsumePrefix(&rest, ": ")) {
    message = rest;
  }
  absl::SNPrintF(last_error.data(), last_error.size(), "%s: %s", who, message);
  return status;
}

}  // namespace

fwStatus Guard(std::string_view who, absl::FunctionRef<absl::Status()> body) noexcept {
  try {
    const absl::Status status = body();
    if (status.ok()) return FW_SUCCESS;
    return Fail(status.code() == kNullPointer ? FW_ERR_PARAM_NULLPTR : FW_ERR_PARAM_INVALID, who,
                status.message());
  } catch (const std::bad_alloc&) {
    return Fail(FW_ERR_RUNTIME, who, "out of memory");
  } catch (const std::system_error& error) {
    return Fail(FW_ERR_RUNTIME, who, error.what());
  } catch (const std::exception& error) {
    return Fail(FW_ERR_INNER, who, error.what());
  }
}

const char* LastError() { return last_error.data(); }

}  // namespace fusewell::c_api
