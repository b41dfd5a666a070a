#include "host/elf.hpp"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "kernel/arch.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr uint16_t kNativeMachine = kernel::kNativeArch == kernel::Arch::x86_64 ? EM_X86_64 : EM_AARCH64;
constexpr size_t kMaxDynamicEntries = 8192;
constexpr size_t kMaxStringLength = 256 << 10;
constexpr Elf64_Sxword kTagsOfNames[] = {DT_NEEDED,   DT_FILTER, DT_AUXILIARY, DT_AUDIT,
                                         DT_DEPAUDIT, DT_RPATH,  DT_RUNPATH};

// Bounds-checked reads. Neighbouring ones share a system call.
class ElfFile {
 public:
  ElfFile(int fd, uint64_t size) : fd_(fd), size_(size) {}

  void require_within(uint64_t offset, uint64_t length, std::string_view part) const {
    if (offset > size_ || length > size_ - offset) fail("it is a truncated ELF file: its {} lies past the end", part);
  }

  std::string_view bytes(uint64_t offset, size_t length, std::string_view part) {
    require_within(offset, length, part);
    if (offset < start_ || offset + length > start_ + window_.size()) {
      start_ = offset;
      window_.resize(std::min<uint64_t>(std::max<size_t>(length, 1024), size_ - offset));
      const ssize_t count = require(pread(fd_, window_.data(), window_.size(), static_cast<off_t>(offset)), "read it");
      if (static_cast<size_t>(count) != window_.size()) fail("it changed while it was being read");
    }
    return std::string_view(window_).substr(offset - start_, length);
  }

  template <typename T>
  T record(uint64_t offset, std::string_view part) {
    T value;
    std::memcpy(&value, bytes(offset, sizeof value, part).data(), sizeof value);
    return value;
  }

  std::string string(uint64_t offset) {
    require_within(offset, 1, "string table");
    for (size_t length = 64; length <= kMaxStringLength; length *= 4) {
      const std::string_view text = bytes(offset, std::min<uint64_t>(length, size_ - offset), "string table");
      if (const size_t end = text.find('\0'); end != std::string_view::npos) return std::string(text.substr(0, end));
    }
    fail("it is a malformed ELF file: a library name has no end");
  }

 private:
  int fd_;
  uint64_t size_;
  uint64_t start_ = 0;
  std::string window_;
};

Elf64_Ehdr read_header(ElfFile& file) {
  const std::string_view identity = file.bytes(0, EI_NIDENT, "header");
  if (!identity.starts_with(kElfMagic)) fail("it is not an ELF file");
  if (identity[EI_CLASS] == ELFCLASS32) fail("it is a 32-bit or x32 program, and sbx confines only 64-bit ones");
  const auto header = file.record<Elf64_Ehdr>(0, "header");
  if (header.e_ident[EI_CLASS] != ELFCLASS64) fail("it is a malformed ELF file: its class is unknown");
  if (header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_machine != kNativeMachine) {
    fail("it is an ELF file for another architecture (machine {})", header.e_machine);
  }
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN) fail("it is an ELF file, but not a program");
  if (header.e_phentsize != sizeof(Elf64_Phdr) || header.e_phnum == 0) {
    fail("it is a malformed ELF file: its program headers are missing or of the wrong size");
  }
  file.require_within(header.e_phoff, uint64_t{header.e_phnum} * sizeof(Elf64_Phdr), "program header table");
  return header;
}

std::string read_interpreter(ElfFile& file, const Elf64_Phdr& segment) {
  if (segment.p_filesz >= 2 && segment.p_filesz <= PATH_MAX) {
    const std::string_view name = file.bytes(segment.p_offset, segment.p_filesz, "interpreter's name");
    if (name.front() != '\0' && name.back() == '\0') return name.data();
  }
  fail("it is a malformed ELF file: its interpreter's name is not a path");
}

uint64_t offset_of(uint64_t address, const std::vector<Elf64_Phdr>& loaded) {
  for (const Elf64_Phdr& segment : loaded) {
    if (address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_filesz) {
      return address - segment.p_vaddr + segment.p_offset;
    }
  }
  fail("it is a malformed ELF file: its dynamic section points outside the file");
}

void read_dynamic_section(ElfFile& file, uint64_t address, const std::vector<Elf64_Phdr>& loaded, Elf& elf) {
  // The loader goes by the address, so this does too, whatever file offset the header claims.
  const uint64_t start = offset_of(address, loaded);
  std::vector<Elf64_Dyn> names;
  uint64_t string_table = 0;
  for (size_t index = 0;; ++index) {
    if (index == kMaxDynamicEntries) fail("it is a malformed ELF file: its dynamic section has no end");
    const auto entry = file.record<Elf64_Dyn>(start + index * sizeof(Elf64_Dyn), "dynamic section");
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_STRTAB) string_table = entry.d_un.d_ptr;
    if (std::ranges::count(kTagsOfNames, entry.d_tag) != 0) names.push_back(entry);
  }
  size_t total = 0;
  for (const Elf64_Dyn& entry : names) {
    std::string name = file.string(offset_of(string_table + entry.d_un.d_val, loaded));
    if ((total += name.size()) > 4 * kMaxStringLength)
      fail("it is a malformed ELF file: its library names are too long");
    if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) {
      (entry.d_tag == DT_RPATH ? elf.rpath : elf.runpath) = std::move(name);
    } else if (entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT) {
      for (const std::string_view auditor : split(name, ":")) elf.needed.emplace_back(auditor);
    } else {
      elf.needed.push_back(std::move(name));
    }
  }
}

}  // namespace

Elf read_elf(int fd, uint64_t size) {
  ElfFile file(fd, size);
  const Elf64_Ehdr header = read_header(file);
  Elf elf;
  elf.position_independent = header.e_type == ET_DYN;
  std::vector<Elf64_Phdr> loaded;
  std::optional<uint64_t> dynamic;
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = file.record<Elf64_Phdr>(header.e_phoff + index * sizeof(Elf64_Phdr), "program header table");
    if (segment.p_type == PT_INTERP && elf.interpreter.empty()) elf.interpreter = read_interpreter(file, segment);
    if (segment.p_type == PT_DYNAMIC) dynamic = segment.p_vaddr;
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_filesz != 0) file.require_within(segment.p_offset, segment.p_filesz, "code or data");
    loaded.push_back(segment);
  }
  if (loaded.empty()) fail("it is a malformed ELF file: it has nothing to load");
  if (!dynamic && !elf.interpreter.empty()) fail("it is a malformed ELF file: it has a loader but no dynamic section");
  if (dynamic) read_dynamic_section(file, *dynamic, loaded, elf);
  return elf;
}

}  // namespace sbx
