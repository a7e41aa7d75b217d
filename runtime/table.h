// The layout of the dispatch table, which kernelmill.render.table_layout repeats for its writer. It holds
// offsets and no addresses, so loading a library touches none of it.
#pragma once

#include "operator.h"

extern "C" __attribute__((visibility("hidden"))) const char km_table[], km_embedded_pack[];

namespace km::host::table {

template <class T>
struct Ref {
  uint32_t offset;  // 0 for none.

  explicit operator bool() const { return offset != 0; }
  const T* get() const { return reinterpret_cast<const T*>(km_table + offset); }
  const T* operator->() const { return get(); }
  const T& operator*() const { return *get(); }
  const T& operator[](size_t index) const { return get()[index]; }
};

template <class T>
struct Span {
  Ref<T> first;
  uint32_t size;

  const T* begin() const { return first.get(); }
  const T* end() const { return begin() + size; }
  const T& operator[](size_t index) const { return first[index]; }
};

// One condition on a fact.
struct Atom {
  int64_t least, most, divisor;
  uint32_t fact;
  Ref<char> text;

  bool holds(const int64_t* facts) const {
    const int64_t value = facts[fact], low_bits = divisor - 1;
    const int64_t remainder = divisor & low_bits ? value % divisor : value & low_bits;
    return (least <= value) & (value <= most) & (remainder == 0);
  }
};

using Guard = Span<Atom>;

struct Candidate {
  Ref<Instance> instance;
  Ref<double> numbers;  // What its cost needs to know of it. None if it never has a rival.
  uint32_t formula;     // Which of the operator's cost functions reads those.
  // If it serves a call, its rivals are those from place `next` of the list up to place `end`.
  uint32_t next, end;
};

// An atom, with a bit for each of 64 candidates whose guard has it.
struct Test {
  Atom atom;
  uint64_t needed_by;
};

// Candidates share most of their atoms, so each is tested once.
struct Candidates {
  Span<Candidate> list;
  Ref<Span<Test>> tests;  // For each 64 of the list.
};

// What a tuning table says of the calls for which the guard holds.
struct Correction {
  Guard guard;
  Candidates candidates;
};

// A measured shape with its winner, which a call takes if no other is nearer.
struct Point {
  Ref<int32_t> places;  // The logarithm of each size.
  Candidates candidates;
};

struct Cell {
  Span<Correction> corrections;
  Span<Point> points;
  Candidates untuned;
};

inline constexpr uint16_t kAnyValue = 0xFFFF;

// What forcing an instance, or explaining a miss, needs to know of it.
struct Entry {
  Ref<Instance> instance;
  Ref<uint16_t> digits;  // For each of the operator's keyed traits; kAnyValue where the kernel lacks it.
  Guard guard;
};

struct Kernel {
  Ref<Cell> cells;      // By the key over the kernel's keyed traits.
  Span<Entry> entries;  // Sorted by name.
};

struct Operator {
  Ref<uint32_t> open_routes;  // By the key over all keyed traits: a bit for each route that may be taken.
  Span<Kernel> kernels;
};

struct Code {
  uint64_t offset;  // In the pack.
  uint32_t stored_bytes;
  uint32_t bytes;
  Ref<Instance> instance;
};

struct PackHeader {
  char magic[8];
  uint64_t version;
  unsigned char identity[16];
};

enum class Vendor : uint32_t { amd, nvidia };

struct Target {
  PackHeader pack_header;
  Ref<char> pack_file;  // None when the pack is embedded.
  Ref<char> name;
  Ref<char> architecture;  // As a driver names it, with any suffixes: gfx90a:xnack-.
  Vendor vendor;
  uint32_t emulated;
  uint32_t overlaps_launches;  // Whether its kernels wait for the previous one themselves.
  int32_t compute_units;       // For when no such device is present.
  int32_t wave_size;
  int32_t lds_bytes_per_cu;
  Span<Code> code;  // By Instance::id.
};

inline const Span<Target>& targets() { return *reinterpret_cast<const Span<Target>*>(km_table); }
inline const char* name_of(const Instance& instance) { return km_table + instance.name_offset; }

}  // namespace km::host::table
