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

// One condition on a fact; render/atoms.py derives its numbers.
// Bounds, equality and divisibility all take this form, with no branch or division.
struct Atom {
  uint64_t multiplier;
  uint64_t addend;
  uint64_t limit;
  uint16_t rotation;
  uint16_t fact;
  Ref<char> text;
  uint64_t needed_by;  // In a Filter, a bit for each candidate whose guard has this atom.

  bool holds(const int64_t* facts) const {
    const uint64_t mixed = facts[fact] * multiplier + addend;
    return (mixed >> (rotation & 63) | mixed << (-rotation & 63)) <= limit;
  }
};

// The guards of up to 64 candidates. Lists that differ only in their instances share one, so it stays cached.
struct Filter {
  Ref<uint64_t> candidates;  // For each winner, a bit for its own candidates and for the untuned ones.
  Span<Atom> atoms;          // Those that `failed_by_zeros` cannot decide.
  uint32_t count;

  // A bit for each candidate whose guard fails when the fact has so many trailing zero bits; 0 has 63.
  // A Ref to each fact's 64 answers follows the filter.
  uint64_t failed_by_zeros(uint32_t fact, uint32_t zeros) const {
    return *Ref<uint64_t>{reinterpret_cast<const uint32_t*>(this + 1)[fact] + 8 * zeros};
  }
};

// Candidates, best first.
struct CandidateList {
  Ref<Filter> filter;
  // Each candidate's Ref<Instance>, then a Ref<CandidateList> to try when none of them serves.
  Ref<uint32_t> picks;

  const Instance* first_of(uint64_t candidates) const {
    return Ref<Instance>{picks[__builtin_ctzll(candidates)]}.get();
  }
  const CandidateList* rest() const {
    const Ref<CandidateList> next{picks[filter->count]};
    return next ? next.get() : nullptr;
  }
};

inline constexpr int kGroupPoints = 8;

// The measured shapes that can be the nearest one somewhere in a box of sizes, in groups that fill a vector.
// Shape i is in group i % groups and column i / groups, so that a tie goes to the earlier shape.
struct Leaf {
  // A group's rows: each shape's winner, the sum of its places, and its place along each size fact.
  // A cell's distinct winners are numbered from 0.
  enum Row { kWinners, kSums, kPlaces };

  Ref<int16_t> rows;  // [group][row][column]
  uint32_t groups;
};

// What each place of one size fact adds to the number of a box in the grid.
struct Ruler {
  uint16_t steps[1024];
};

struct Cell {
  CandidateList list;  // Every winner's candidates, and then the untuned ones.
  Ref<Ruler> rulers;
  Ref<Leaf> grid;  // None unless there are several winners.
};

inline constexpr uint16_t kAnyValue = 0xFFFF;

// What forcing an instance, or explaining a miss, needs to know of it.
struct Entry {
  Ref<Instance> instance;
  Ref<uint16_t> digits;  // For each of the operator's keyed traits; kAnyValue where the kernel lacks it.
  Span<Atom> guard;
};

struct Kernel {
  Ref<Cell> cells;        // By the key over the kernel's keyed traits.
  Span<Entry> entries;    // Sorted by name.
  uint32_t record_bytes;  // An instance's name follows its record.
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
  int32_t wave_size;
  int32_t lds_bytes_per_cu;
  Span<Code> code;  // By Instance::id.
};

inline const Span<Target>& targets() { return *reinterpret_cast<const Span<Target>*>(km_table); }
inline const char* name_of(const Instance& instance) { return km_table + instance.name_offset; }

}  // namespace km::host::table
