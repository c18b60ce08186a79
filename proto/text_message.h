// Parses protobuf's text format, with errors that give the line and column.
#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <string_view>

#include "absl/status/status.h"

namespace fusewell {

// `line` and `column` count from 0, as protobuf does. A negative line is not shown.
absl::Status ErrorAt(int line, int column, std::string_view cause);

// Skips a byte-order mark. After an error `message` holds what came before it.
absl::Status ParseTextMessage(std::string_view text, google::protobuf::Message& message,
                              int max_nesting, google::protobuf::TextFormat::Parser parser = {});

}  // namespace fusewell
