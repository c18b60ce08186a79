// Comes before every source of the fuzzer's build. Abseil has no flag for checking indices.
#pragma once

#include "absl/base/config.h"

#undef ABSL_OPTION_HARDENED
#define ABSL_OPTION_HARDENED 1
