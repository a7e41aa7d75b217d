#include "pack.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shared_object.h"

namespace km::host {
namespace {

const char* folder = ".";

// The library may have been opened by a relative path, and the program may change folder later.
[[gnu::constructor]] void find_library_folder() {
  Dl_info library;
  char* path = dladdr(km_table, &library) ? realpath(library.dli_fname, nullptr) : nullptr;
  if (!path) return;
  *strrchr(path, '/') = '\0';
  folder = path;
}

bool read_exactly(int file, void* destination, size_t bytes, uint64_t offset) {
  return pread(file, destination, bytes, offset) == static_cast<ssize_t>(bytes);
}

}  // namespace

const char* library_folder() { return folder; }

Status Pack::read(const Instance& instance, Buffer<char>& image) {
  static size_t (*decompress)(void*, size_t, const void*, size_t);
  if (!decompress) {
    const SharedObject zstd({"libzstd.so.1"});
    if (!zstd || !zstd.find("ZSTD_decompress", decompress)) {
      return Status::failure(KM_BAD_PACK, "code cannot be unpacked without libzstd.so.1; install zstd");
    }
  }

  const table::Code& code = target_.code[instance.id];
  Buffer<char> from_file;
  if (target_.pack_file) {
    if (file_ < 0) KM_TRY(open_file());
    KM_TRY(from_file.allocate(code.stored_bytes));
    if (!read_exactly(file_, from_file.data(), code.stored_bytes, code.offset))
      return damaged("is cut short");
  }
  const char* frame = target_.pack_file ? from_file.data() : km_embedded_pack + code.offset;
  KM_TRY(image.allocate(code.bytes));
  // Each frame carries a checksum, and an error code is never a size.
  if (decompress(image.data(), code.bytes, frame, code.stored_bytes) != code.bytes)
    return damaged("is damaged");
  return Status::ok();
}

Status Pack::open_file() {
  char path[8192];
  snprintf(path, sizeof path, "%s/%s", folder, target_.pack_file.get());
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return Status::failure(KM_BAD_PACK, "cannot open %s: %m; keep it beside the library", path);

  table::PackHeader header;
  const table::PackHeader& expected = target_.pack_header;
  const bool is_pack = read_exactly(file, &header, sizeof header, 0) &&
                       memcmp(header.magic, expected.magic, sizeof header.magic) == 0;
  if (is_pack && memcmp(&header, &expected, sizeof header) == 0) {
    file_ = file;
    return Status::ok();
  }
  close(file);
  if (!is_pack) return damaged("is not a pack");
  return damaged(header.version == expected.version ? "belongs to another build"
                                                    : "has another format version");
}

// Closes the file, so that the next call sees a mended one.
Status Pack::damaged(const char* cause) {
  if (file_ >= 0) close(file_);
  file_ = -1;
  if (!target_.pack_file) return Status::failure(KM_BAD_PACK, "the embedded pack %s; build again", cause);
  return Status::failure(KM_BAD_PACK, "%s/%s %s; copy it again with its library", folder,
                         target_.pack_file.get(), cause);
}

}  // namespace km::host
