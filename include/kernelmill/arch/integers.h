// Fixed-width integers, without a standard header. Host code may include this too.
#pragma once

namespace km {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using i64 = long;
static_assert(sizeof(i64) == 8, "kernelmill needs an LP64 platform");

}  // namespace km
