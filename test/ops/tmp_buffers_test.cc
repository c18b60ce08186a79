#include "ops/tmp_buffers.h"

#include <gmock/gmock.h>

#include "ops/lifetimes.h"
#include "ops/lower.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using test::Must;
using testing::ElementsAre;
using testing::HasSubstr;

std::string ErrorOf(std::string_view text) {
  return std::string(ParseTmpBuffer(text).status().message());
}

TEST(TmpBuffers, PrintParseAndEvaluateAlike) {
  const Graph body = test::Parse("x: f16[batch, n]; return softmax(cast(x, to=f32), axes=[-1])");
  const Stage stage = Must(Lower(body))[0];
  const std::vector<std::string> attribute = EncodeTmpBuffers(stage);
  for (const std::string& entry : attribute)
    EXPECT_EQ(ToString(Must(ParseTmpBuffer(entry))), entry);
  for (const Family family : kFamilies) {
    int64_t bytes = 0;
    for (const TmpBuffer& buffer : TmpBuffersOf(stage, family)) {
      bytes += buffer.size.Evaluate({{kRows, 3}, {kCols, 1000}}).value();
    }
    EXPECT_GT(bytes, 0);
    EXPECT_EQ(Must(EvaluateTmpBuffers(attribute, family, 3, 1000)), bytes) << NameOf(family);
  }
}

// Models on users' disks hold text like this.
TEST(TmpBuffers, ReadVersion1) {
  const std::vector<std::string> attribute = {"v1 CPU fast tile: 4 * cols * rows",
                                              "v1 Ascend fast row: 512 * ceildiv(cols * rows, 64)",
                                              "v1 Ascend950 global kernel: 100"};
  EXPECT_EQ(Must(EvaluateTmpBuffers(attribute, Family::kCpu, 10, 100)), 4000);
  EXPECT_EQ(Must(EvaluateTmpBuffers(attribute, Family::kAscend910B, 10, 100)), 8192);
  EXPECT_EQ(Must(EvaluateTmpBuffers(attribute, Family::kAscend950, 10, 100)), 8292);
  EXPECT_THAT(EvaluateTmpBuffers(attribute, Family::kCpu, INT64_MAX, 2).status().message(),
              HasSubstr("no 64-bit value"));
}

TEST(TmpBuffers, SayWhatIsDamaged) {
  EXPECT_THAT(ErrorOf("v2 anything"), HasSubstr("format version 2"));
  EXPECT_THAT(ErrorOf("v1 CPU fast tile: 4 *"), HasSubstr("size in a tmp_buffers entry"));
  for (const char* text : {"", "v1", "v1 GPU fast tile: 4", "v1 CPU slow tile: 4", "4 * cols"}) {
    EXPECT_THAT(ErrorOf(text), HasSubstr("must start like")) << text;
  }
}

TEST(Lifetimes, ShareASlotOnlyBetweenLivesThatDoNotOverlap) {
  const std::vector<Life> lives = {{0, 1}, {1, 2}, {2, 3}, {}, {0, 3, 1}};
  EXPECT_THAT(AssignSlots(lives, false).slot, ElementsAre(0, 1, 0, -1, 0));
  EXPECT_THAT(AssignSlots(lives, false).counts, ElementsAre(2, 1));
  EXPECT_THAT(AssignSlots(lives, true).slot, ElementsAre(0, 0, 0, -1, 0));
}

}  // namespace
}  // namespace fusewell
