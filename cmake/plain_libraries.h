// Comes before every source of a sanitized build. Under a sanitizer, the headers of Abseil and
// Protobuf change their containers' layout and poison spare room, which only works if their
// libraries were built the same way. Ours were not, so the headers must not know.
#pragma once

#include "absl/base/config.h"

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
