#pragma once

#include <boost/multiprecision/cpp_int.hpp>
#include <cstdint>
#include <numeric>

namespace heddle::scheduler {

// An exact share from 0 to 1. A product of many shares outgrows any fixed width.
class Fraction {
 public:
  Fraction() = default;
  Fraction(int64_t numerator, int64_t denominator) {
    const int64_t common = std::gcd(numerator, denominator);
    numerator_ = numerator / common;
    denominator_ = denominator / common;
  }

  friend Fraction operator*(Fraction a, const Fraction& b) {
    a.numerator_ *= b.numerator_;
    a.denominator_ *= b.denominator_;
    return a;
  }

  // Rounded down.
  int64_t of(int64_t amount) const {
    if (denominator_.backend().size() > 1) {
      return Integer(numerator_ * amount / denominator_).convert_to<int64_t>();
    }
    __extension__ using Wide = unsigned __int128;
    return static_cast<int64_t>(Wide(amount) * *numerator_.backend().limbs() /
                                *denominator_.backend().limbs());
  }

 private:
  using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                boost::multiprecision::et_off>;
  Integer numerator_ = 1;
  Integer denominator_ = 1;
};

}  // namespace heddle::scheduler
