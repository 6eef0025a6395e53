#include <random>

#include "config/queues.hpp"

namespace heddle::config {
namespace {

const std::string kTwo = "root.queues=a,b;";

TEST(Sizes, ArithmeticIsExact) {
  EXPECT_EQ(Queues(kTwo + "root.a.capacity=70;root.b.capacity=30").size("a", 102400, 100),
            "71680/70..102400/100");
  EXPECT_EQ(Queues(kNewMode + kTwo + "root.a.capacity=29;root.b.capacity=71").size("a", 100, 100),
            "29/29..100/100");
  EXPECT_EQ(Queues(kNewMode + kTwo +
                   "root.a.capacity=[memory=1,vcores=50];root.b.capacity=[memory=1,vcores=50]")
                .size("b", 100, 70),
            "1/35..100/70");
}

TEST(Sizes, ALongPathOfSharesIsRoundedOnce) {
  std::string text, path = "root";
  for (int level = 0; level < 12; ++level) {
    text += path + ".queues=a,b;" + path + ".a.capacity=9999w;" + path + ".b.capacity=2w;";
    path += ".a";
  }
  // 10^9 * (9999/10001)^12, whose denominator has 160 bits.
  EXPECT_EQ(Queues(text).size(path, 1'000'000'000, 1000), "997602877/997..1000000000/1000");
}

TEST(Sizes, AbsoluteAmountsOnlyShrinkAndOnlyWhereShort) {
  Queues queues(kDominant + kTwo +
                "root.a.capacity=[memory=49152,vcores=24];root.b.capacity=[memory=16384,vcores=8];"
                "root.b.maximum-capacity=[memory=16384,vcores=64]");
  EXPECT_EQ(queues.size("a", 131072, 8), "49152/6..131072/8");
  EXPECT_THAT(queues.warnings,
              Contains(HasSubstr("root.a: its guarantee is cut from 24 vcores to 6")));
  EXPECT_EQ(queues.size("b", 65536, 32), "16384/8..16384/32");
  EXPECT_EQ(queues.size("b", 0, 0), "0/0..0/0");
}

TEST(Sizes, LegacyModeChecksEachResource) {
  EXPECT_THAT(refusal_of_queues(kDominant + "root.queues=a;root.a.capacity=[memory=16384,vcores=4];"
                                            "root.a.maximum-capacity=[memory=8192,vcores=16]"),
              AllOf(HasSubstr("has 16384 MB"), HasSubstr("allows 8192 MB")));
  EXPECT_THAT(refusal_of_queues(kDominant +
                                "root.queues=a;root.a.capacity=[memory=9,vcores=4];root.a.queues=x;"
                                "root.a.x.capacity=[memory=1,vcores=5]"),
              HasSubstr("add up to 5 vcores"));
}

TEST(Sizes, ImpossibleLegacySizesAreCutWithAWarning) {
  Queues above(kTwo +
               "root.a.capacity=75;root.a.maximum-capacity=50;root.b.capacity=25;root.b.maximum-"
               "capacity=150;"
               "root.a.queues=x,y;root.a.x.capacity=50;root.a.y.capacity=50");
  EXPECT_EQ(above.size("a", 1000, 100), "500/50..500/50");
  EXPECT_EQ(above.size("y", 1000, 100), "250/25..500/50");
  EXPECT_EQ(above.size("b", 1000, 100), "250/25..1000/100");
  EXPECT_THAT(above.warnings,
              AllOf(Contains(HasSubstr("counts as 100")), Contains(HasSubstr("its maximum"))));

  Queues over(kTwo + "root.a.capacity=50.02;root.b.capacity=50.02");
  EXPECT_EQ(over.size("b", 10000, 0), "4998/0..10000/0");
  EXPECT_THAT(over.warnings, ElementsAre(HasSubstr("100.04 percent")));

  const std::string kinds = "root.a.capacity=100;root.b.capacity=[memory=10,vcores=1];";
  EXPECT_EQ(Queues(kinds + kTwo).size("b", 100, 10), "0/0..100/10");
  EXPECT_THAT(refusal_of_queues(kinds + "root.queues=b,a"), HasSubstr("another kind"));
}

TEST(Sizes, WhatLegacyModeIgnoresIsNamed) {
  EXPECT_THAT(
      Queues("root.queues=a;root.a.capacity=100;root.a.maximum-capacity=[memory=1,vcores=1]")
          .warnings,
      ElementsAre(HasSubstr("has no effect")));
  EXPECT_THAT(Queues("root.queues=a;root.a.capacity=[memory=1w,vcores=1w]").warnings,
              ElementsAre(HasSubstr("legacy-queue-mode.enabled = false")));
  EXPECT_THAT(
      refusal_of_queues("root.queues=a;root.a.capacity=[memory=100%,vcores=100%]"),
      AllOf(HasSubstr("add up to 0 percent"), HasSubstr("legacy-queue-mode.enabled = false")));
}

TEST(Sizes, MixedVectorsGoAbsoluteThenPercentThenWeight) {
  Queues queues(kNewMode +
                "root.queues=a,b,c;root.a.capacity=[memory=1w, vcores=50%];"
                "root.b.capacity=[memory=2Gi,vcores=1w];root.b.maximum-capacity=[memory=50%];"
                "root.c.capacity=[memory=25%,vcores=2]");
  EXPECT_EQ(queues.size("a", 10240, 12), "6144/5..10240/12");
  EXPECT_EQ(queues.size("b", 10240, 12), "2048/5..5120/12");
  EXPECT_EQ(queues.size("c", 10240, 12), "2048/2..10240/12");
  EXPECT_THAT(queues.warnings, IsEmpty());
}

TEST(Sizes, OversubscriptionCutsInTheListedOrder) {
  Queues queues(kNewMode + "root.queues=b,a;root.a.capacity=80;root.b.capacity=80");
  EXPECT_EQ(queues.size("a", 100, 10), "20/2..100/10");
  EXPECT_THAT(queues.warnings, Contains(HasSubstr("earlier siblings")));
}

TEST(Sizes, AWrittenZeroIsAnAmount) {
  const std::string zero =
      kTwo + "root.a.capacity=[memory=0,vcores=0];root.b.capacity=[memory=8,vcores=2];";
  EXPECT_EQ(Queues(zero).size("a", 100, 10), "0/0..100/10");
  EXPECT_EQ(Queues(kNewMode + zero).size("a", 100, 10), "0/0..100/10");
  EXPECT_EQ(Queues(kNewMode + "root.queues=a;root.a.capacity=0;root.a.maximum-capacity=0")
                .size("a", 100, 10),
            "0/0..0/0");

  Queues rounded(kNewMode + "root.queues=a;root.a.capacity=10;root.a.maximum-capacity=10");
  EXPECT_EQ(rounded.size("a", 100, 8), "10/0..10/8");
  EXPECT_THAT(rounded.warnings, Contains(HasSubstr("rounds down to nothing")));
}

TEST(Sizes, BadAmountsNameTheirProperty) {
  for (const std::string& mode : {kDominant, kNewMode}) {
    for (const char* bad :
         {"[memory=8GB]", "[memory=1.5Gi]", "[memory=1.5Gi,vcores=1w]", "[memory=512m]",
          "[memory=-1]", "[memory=9999999Pi]", "[memory=1", "[memory]", "50%", "101", "10001w"}) {
      EXPECT_THAT(refusal_of_queues(mode + "root.queues=a;root.a.capacity=" + bad),
                  HasSubstr(std::string("root.a.capacity = \"") + bad));
    }
  }
  EXPECT_EQ(Queues("root.queues=a;root.a.capacity=[memory=10G,vcores=1]").size("a", 9999, 1),
            "9536/1..9999/1");
  EXPECT_THAT(Queues("root.queues=a;root.a.capacity=[memory=1,gpu=1]").warnings,
              ElementsAre(HasSubstr("yarn.io/gpu?")));
}

TEST(Sizes, OnlyAQueueWithAnEntryHasPartOfALabel) {
  Queues queues(
      kTwo + "root.a.capacity=50;root.b.capacity=50;root.a.accessible-node-labels.x.capacity=100");
  EXPECT_EQ(queues.size("a", 100, 10, "x"), "100/10..100/10");
  EXPECT_EQ(queues.size("b", 100, 10, "x"), "0/0..0/0");
}

class RandomTree {
 public:
  explicit RandomTree(unsigned seed) : random_(seed) { add_children("root", 0); }
  int pick(int most) { return std::uniform_int_distribution(0, most)(random_); }

  // Each level is weights or percentages that make 100, which both modes accept.
  std::string shares;
  std::string vectors;

 private:
  std::string portion(bool weights) {
    return std::to_string(pick(120)) + std::array{"", "%", "w"}[pick(weights ? 2 : 1)];
  }

  void add_children(const std::string& path, int depth) {
    const int count = 1 + pick(3);
    const bool weights = pick(1) == 0;
    std::string list = path + ".allow-zero-capacity-sum=true;" + path + ".queues=";
    for (int i = 0, left = 100; i < count; ++i) {
      const std::string child = path + ".q" + std::to_string(i);
      const int share = i + 1 == count ? left : pick(left);
      left -= share;
      list += "q" + std::to_string(i) + ",";
      shares += child + ".capacity=" + std::to_string(share) + (weights ? "w;" : ";");
      if (pick(2) == 0) shares += child + ".maximum-capacity=" + std::to_string(pick(100)) + ";";
      vectors += child + ".capacity=[memory=" + portion(true) + ",vcores=" + portion(true) + "];";
      if (pick(2) == 0) {
        vectors += child + ".maximum-capacity=[memory=" + std::to_string(pick(120)) +
                   "%,vcores=" + portion(false) + "];";
      }
      if (depth < 3 && pick(2) == 0) add_children(child, depth + 1);
    }
    shares += list + ";";
    vectors += list + ";";
  }

  std::mt19937 random_;
};

TEST(Sizes, NoQueueIsEverPromisedMoreThanThereIs) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomTree tree(seed);
    for (const std::string& text :
         {kDominant + tree.shares, kNewMode + tree.shares, kNewMode + tree.vectors}) {
      const auto spec = Queues(text).spec;
      const Resources total = Resources::of(tree.pick(1 << tree.pick(30)), tree.pick(500));
      const auto sizes = scheduler::compute_sizes(spec, "", total);
      ASSERT_EQ(sizes[0].minimum, total);
      for (size_t i = 0; i < sizes.size(); ++i) {
        Resources promised;
        for (const int child : spec.queues[i].children) {
          promised += sizes[child].minimum;
          ASSERT_TRUE(sizes[child].maximum.fits_in(sizes[i].maximum)) << "seed " << seed;
        }
        ASSERT_TRUE(Resources().fits_in(sizes[i].minimum) && promised.fits_in(sizes[i].minimum) &&
                    sizes[i].minimum.fits_in(sizes[i].maximum) &&
                    sizes[i].minimum[kCpu] % kMilli == 0)
            << "seed " << seed << ", " << spec.queues[i].path;
      }
    }
  }
}

}  // namespace
}  // namespace heddle::config
