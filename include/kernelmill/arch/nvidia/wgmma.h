// Hopper: the warpgroup matrix instruction, 64 x N x 16, which runs asynchronously.
#pragma once

#include "kernelmill/arch/elements.h"

// Inline assembly needs every register spelled out, so the lists grow by eight at a time. `r` is a
// constraint.
#define KM_EIGHT(r, i) \
  r(c[i]), r(c[i + 1]), r(c[i + 2]), r(c[i + 3]), r(c[i + 4]), r(c[i + 5]), r(c[i + 6]), r(c[i + 7])
#define KM_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define KM_NAMES_32 KM_NAMES_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define KM_NAMES_48 KM_NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define KM_NAMES_64 KM_NAMES_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define KM_NAMES_80 KM_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define KM_NAMES_96 KM_NAMES_80 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define KM_NAMES_112 KM_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define KM_NAMES_128 KM_NAMES_112 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define KM_NAMES_144 KM_NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define KM_NAMES_160 KM_NAMES_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define KM_NAMES_176 KM_NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define KM_NAMES_192 KM_NAMES_176 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define KM_NAMES_208 KM_NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define KM_NAMES_224 KM_NAMES_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define KM_NAMES_240 KM_NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define KM_NAMES_256 KM_NAMES_240 ", %120, %121, %122, %123, %124, %125, %126, %127"
#define KM_VALUES_16(r) KM_EIGHT(r, 0)
#define KM_VALUES_32(r) KM_VALUES_16(r), KM_EIGHT(r, 8)
#define KM_VALUES_48(r) KM_VALUES_32(r), KM_EIGHT(r, 16)
#define KM_VALUES_64(r) KM_VALUES_48(r), KM_EIGHT(r, 24)
#define KM_VALUES_80(r) KM_VALUES_64(r), KM_EIGHT(r, 32)
#define KM_VALUES_96(r) KM_VALUES_80(r), KM_EIGHT(r, 40)
#define KM_VALUES_112(r) KM_VALUES_96(r), KM_EIGHT(r, 48)
#define KM_VALUES_128(r) KM_VALUES_112(r), KM_EIGHT(r, 56)
#define KM_VALUES_144(r) KM_VALUES_128(r), KM_EIGHT(r, 64)
#define KM_VALUES_160(r) KM_VALUES_144(r), KM_EIGHT(r, 72)
#define KM_VALUES_176(r) KM_VALUES_160(r), KM_EIGHT(r, 80)
#define KM_VALUES_192(r) KM_VALUES_176(r), KM_EIGHT(r, 88)
#define KM_VALUES_208(r) KM_VALUES_192(r), KM_EIGHT(r, 96)
#define KM_VALUES_224(r) KM_VALUES_208(r), KM_EIGHT(r, 104)
#define KM_VALUES_240(r) KM_VALUES_224(r), KM_EIGHT(r, 112)
#define KM_VALUES_256(r) KM_VALUES_240(r), KM_EIGHT(r, 120)

// The numbers that follow N are those of the operands after the accumulators.
#define KM_EACH_WIDTH(X, type)                \
  X(type, 16, 8, 9, 10, 11, 12, 13, 14)       \
  X(type, 32, 16, 17, 18, 19, 20, 21, 22)     \
  X(type, 64, 32, 33, 34, 35, 36, 37, 38)     \
  X(type, 80, 40, 41, 42, 43, 44, 45, 46)     \
  X(type, 96, 48, 49, 50, 51, 52, 53, 54)     \
  X(type, 128, 64, 65, 66, 67, 68, 69, 70)    \
  X(type, 160, 80, 81, 82, 83, 84, 85, 86)    \
  X(type, 176, 88, 89, 90, 91, 92, 93, 94)    \
  X(type, 192, 96, 97, 98, 99, 100, 101, 102) \
  X(type, 256, 128, 129, 130, 131, 132, 133, 134)

#define KM_WGMMA(type, n, accumulate)                                                                       \
  "{.reg .pred p; setp.ne.b32 p, %" #accumulate ", 0; wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type \
  "." type " {" KM_NAMES_##n "}, "

#define KM_FROM_SHARED(type, n, i0, i1, i2, i3, i4, i5, i6)                                       \
  if constexpr (N == n) {                                                                         \
    asm volatile(KM_WGMMA(type, n, i2) "%" #i0 ", %" #i1 ", p, 1, 1, %" #i3 ", %" #i4 ";}"        \
                 : KM_VALUES_##n("+f")                                                            \
                 : "l"(a), "l"(b), "r"(int(accumulate)), "n"(int(AStrided)), "n"(int(BStrided))); \
  }

#define KM_FROM_REGISTERS(type, n, i0, i1, i2, i3, i4, i5, i6)                                           \
  if constexpr (N == n) {                                                                                \
    asm volatile(                                                                                        \
        KM_WGMMA(type, n, i5) "{%" #i0 ", %" #i1 ", %" #i2 ", %" #i3 "}, %" #i4 ", p, 1, 1, %" #i6 ";}"  \
        : KM_VALUES_##n("+f")                                                                            \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int(accumulate)), "n"(int(BStrided))); \
  }

namespace km::hopper {

template <class T, int N>
inline constexpr bool kHasWgmma =
    (kSame<T, fp16> || kSame<T, bf16>) && (N == 16 || N == 32 || N == 64 || N == 80 || N == 96 || N == 128 ||
                                           N == 160 || N == 176 || N == 192 || N == 256);

// c = a·bᵀ, plus c if `accumulate`. Operands in shared memory are given by descriptor.
template <class T, int N, bool AStrided, bool BStrided>
KM_DEVICE void wgmma(float* c, u64 a, u64 b, bool accumulate) {
  static_assert(kHasWgmma<T, N>);
  if constexpr (kSame<T, fp16>) {
    KM_EACH_WIDTH(KM_FROM_SHARED, "f16")
  } else {
    KM_EACH_WIDTH(KM_FROM_SHARED, "bf16")
  }
}

template <class T, int N, bool BStrided>
KM_DEVICE void wgmma(float* c, const u32* a, u64 b, bool accumulate) {
  static_assert(kHasWgmma<T, N>);
  if constexpr (kSame<T, fp16>) {
    KM_EACH_WIDTH(KM_FROM_REGISTERS, "f16")
  } else {
    KM_EACH_WIDTH(KM_FROM_REGISTERS, "bf16")
  }
}

// True in one lane of a whole warp. Unlike a test of the lane's id, it shows the compiler that only one runs
// on.
KM_DEVICE bool elect_one() {
  int elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.s32 %0, 1, 0, p;}" : "=r"(elected));
  return elected;
}

KM_DEVICE void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
KM_DEVICE void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int GroupsLeftPending>
KM_DEVICE void wait_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(GroupsLeftPending) : "memory");
}

// Keeps the compiler from moving a register's uses across the instructions above.
KM_DEVICE void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }
KM_DEVICE void pin(int& value) { asm volatile("" : "+r"(value)::"memory"); }
KM_DEVICE void pin(u32& value) { asm volatile("" : "+r"(value)::"memory"); }

}  // namespace km::hopper
