#include "proto/text_message.h"

#include <google/protobuf/io/tokenizer.h>

#include "graph/status.h"
#include "proto/read_file.h"

namespace fusewell {
namespace {

struct FirstError : google::protobuf::io::ErrorCollector {
  void RecordError(int line, int column, absl::string_view message) override {
    status.Update(ErrorAt(line, column, message));
  }
  absl::Status status;
};

}  // namespace

absl::Status ErrorAt(int line, int column, std::string_view cause) {
  if (line < 0) return Invalid(cause);
  return Invalid("line ", line + 1, ", column ", column + 1, ": ", cause);
}

absl::Status ParseTextMessage(std::string_view text, google::protobuf::Message& message,
                              int max_nesting, google::protobuf::TextFormat::Parser parser) {
  FirstError error;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(max_nesting);
  if (!parser.ParseFromString(WithoutByteOrderMark(text), &message)) {
    error.status.Update(Invalid("it is not valid text"));
  }
  return error.status;
}

}  // namespace fusewell
