#include "wire/convert.hpp"

#include <limits>

#include "base/units.hpp"
#include "support/refusal.hpp"

namespace heddle::wire {
namespace {

heddle::ResourceTypes with_disk() {
  heddle::ResourceTypes types;
  types.add({"disk", "Mi"});
  return types;
}

Resource asking(const std::string& name, int64_t value, const std::string& unit) {
  Resource resource;
  resource.set_memory(512);
  resource.set_virtual_cores(2);
  ResourceInformation* entry = resource.add_resource_value_map();
  entry->set_key(name);
  entry->set_value(value);
  entry->set_units(unit);
  return resource;
}

TEST(Units, ConvertExactlyOrNotAtAll) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  EXPECT_EQ(convert_unit(2, "Gi", "Mi"), 2048);
  EXPECT_EQ(convert_unit(1, "G", "Mi"), 953);
  EXPECT_EQ(convert_unit(-1500, "m", ""), -1);
  EXPECT_EQ(convert_unit(kMax, "P", "Pi"), 8191999999999999999);
  EXPECT_EQ(convert_unit(kMax, "Pi", "p"), std::nullopt);
  EXPECT_EQ(convert_unit(1, "GB", "Mi"), std::nullopt);
}

TEST(Convert, IdsAndResourcesComeBackAsTheyWent) {
  const heddle::ContainerId id{{{1'700'000'000'000, 7}, 2}, (int64_t{3} << 40) + 9};
  ContainerId id_message;
  write(id, &id_message);
  EXPECT_EQ(read(id_message), id);

  const Resources resources{{512, 2 * kMilli, 2048}};
  EXPECT_EQ(read(asking("disk", 2, "Gi"), with_disk()), resources);
  Resource message;
  write(resources, with_disk(), &message);
  EXPECT_EQ(read(message, with_disk()), resources);
}

TEST(Convert, TakesMemoryFromItsOwnFieldAndNothingOfAnUnknownResource) {
  const Resources plain = Resources::of(512, 2);
  EXPECT_EQ(read(asking("memory-mb", 1, "Gi"), with_disk()), plain);
  EXPECT_EQ(read(asking("fpga", 0, ""), with_disk()), plain);
  EXPECT_EQ(read(asking("fpga", 1, ""), with_disk(), UnknownResources::ignore), plain);
}

TEST(Convert, RefusesWhatCannotBe) {
  EXPECT_REFUSED(read(asking("fpga", 1, ""), with_disk()), "no resource fpga");
  EXPECT_REFUSED(read(asking("disk", -1, "Mi"), with_disk()), "-1Mi");
  EXPECT_REFUSED(read(asking("disk", 1, "GB"), with_disk()), "1GB");
  EXPECT_REFUSED(read_memory_and_vcores(int64_t{1} << 62, 1), "memory-mb");
  NodeId node;
  node.set_port(65536);
  EXPECT_REFUSED(read(node), "impossible port");
}

}  // namespace
}  // namespace heddle::wire
