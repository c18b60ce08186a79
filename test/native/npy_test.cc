// Damaged .npy files. test/cli/test_run_command.py exchanges sound ones with NumPy.
#include "proto/native/npy.h"

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using testing::HasSubstr;

Tensor Sample() { return Tensor::Of(DType::kBF16, {2, 3}, {1, 2, 3, 4, 5, 6}); }
std::string SampleFile() { return absl::StrCat(NpyHeader(Sample()), Sample().bytes()); }

std::string NpyErrorAfterReplacing(std::string_view from, std::string_view to) {
  return std::string(ParseNpy(absl::StrReplaceAll(SampleFile(), {{from, to}})).status().message());
}

TEST(Npy, ReadsWhatItWrites) { EXPECT_EQ(test::Must(ParseNpy(SampleFile())), Sample()); }

TEST(Npy, RefusesEveryTruncation) {
  const std::string bytes = SampleFile();
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(ParseNpy(bytes.substr(0, size)).ok()) << size;
  }
}

TEST(Npy, RefusesADamagedHeader) {
  EXPECT_THAT(NpyErrorAfterReplacing("<V2", "<c8"), HasSubstr("'<c8' is not supported"));
  EXPECT_THAT(NpyErrorAfterReplacing("shape", "shapy"), HasSubstr("damaged"));
  EXPECT_THAT(NpyErrorAfterReplacing("False", "Fakse"), HasSubstr("damaged"));
  EXPECT_THAT(NpyErrorAfterReplacing("(2, 3)", "(2,-3)"), HasSubstr("negative"));
}

}  // namespace
}  // namespace fusewell
