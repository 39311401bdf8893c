#include "describe/dwarf.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>

#include "base/fail.hpp"
#include "compile/stable_ptx.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator::dwarf {
namespace {

enum class Attribute : std::uint16_t {
  name = 0x03,
  byte_size = 0x0b,
  bit_offset = 0x0c,
  bit_size = 0x0d,
  const_value = 0x1c,
  upper_bound = 0x2f,
  count = 0x37,
  data_member_location = 0x38,
  decl_file = 0x3a,
  decl_line = 0x3b,
  type = 0x49,
  data_bit_offset = 0x6b,
  linkage_name = 0x6e,
  mips_linkage_name = 0x2007,
};

enum class Form : std::uint8_t {
  addr = 0x01,
  block2 = 0x03,
  block4 = 0x04,
  data2 = 0x05,
  data4 = 0x06,
  data8 = 0x07,
  string = 0x08,
  block = 0x09,
  block1 = 0x0a,
  data1 = 0x0b,
  flag = 0x0c,
  sdata = 0x0d,
  udata = 0x0f,
  ref4 = 0x13,
  sec_offset = 0x17,
  exprloc = 0x18,
  flag_present = 0x19,
};

/// A section's `.b8` to `.b64` lines as bytes. Addresses, which we never read, become zeros.
std::string section_bytes(const ir::Module& module, std::string_view name) {
  std::string bytes;
  for (const ir::Section& section : module.sections) {
    if (!section.name.ends_with(name)) continue;
    for (std::string_view line : split(section.text, '\n')) {
      line = trim(line.substr(0, line.find("//")));
      const auto blank = line.find_first_of(" \t");
      if (!line.starts_with(".b") || blank == std::string_view::npos) continue;
      const std::size_t width = ir::type_size(line.substr(1, blank - 1));
      for (std::string_view item : split(line.substr(blank), ',')) {
        item = trim(item);
        const bool negative = item.starts_with('-');
        std::uint64_t value = 0;
        std::from_chars(item.data() + (negative ? 1 : 0), item.data() + item.size(), value);
        if (negative) value = -value;
        for (std::size_t i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
      }
    }
  }
  return bytes;
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  std::size_t position() const { return position_; }
  bool done() const { return position_ == bytes_.size(); }

  std::string_view take(std::size_t count) {
    if (count > bytes_.size() - position_) fail("the compiler's debug information is cut short");
    position_ += count;
    return bytes_.substr(position_ - count, count);
  }

  std::uint64_t fixed(std::size_t width) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < width; ++i)
      value |= std::uint64_t{static_cast<unsigned char>(take(1)[0])} << (8 * i);
    return value;
  }

  std::uint64_t leb128(bool is_signed = false) {
    std::uint64_t value = 0;
    std::uint64_t byte = 0x80;
    int shift = 0;
    for (; (byte & 0x80) != 0; shift += 7) {
      byte = fixed(1);
      if (shift < 64) value |= (byte & 0x7f) << shift;
    }
    return is_signed && (byte & 0x40) != 0 && shift < 64 ? value | ~std::uint64_t{0} << shift : value;
  }

  std::string_view string() {
    const std::string_view text = take(bytes_.find('\0', position_) - position_);
    take(1);
    return text;
  }

 private:
  std::string_view bytes_;
  std::size_t position_ = 0;
};

struct Abbreviation {
  Tag tag{};
  bool has_children = false;
  std::vector<std::pair<Attribute, Form>> attributes{};
};

std::map<std::uint64_t, Abbreviation> read_abbreviations(std::string_view bytes) {
  std::map<std::uint64_t, Abbreviation> abbreviations;
  Reader reader(bytes);
  while (const std::uint64_t code = reader.leb128()) {
    Abbreviation& abbreviation =
        abbreviations[code] = {static_cast<Tag>(reader.leb128()), reader.fixed(1) != 0};
    for (;;) {
      const std::uint64_t attribute = reader.leb128();
      const std::uint64_t form = reader.leb128();
      if (attribute == 0) break;
      abbreviation.attributes.emplace_back(static_cast<Attribute>(attribute), static_cast<Form>(form));
    }
  }
  return abbreviations;
}

struct Value {
  std::uint64_t number = 0;
  std::string_view bytes{};
};

Value read_value(Reader& reader, Form form) {
  switch (form) {
    case Form::flag_present:
      return {1};
    case Form::data1:
    case Form::flag:
      return {reader.fixed(1)};
    case Form::data2:
      return {reader.fixed(2)};
    case Form::data4:
    case Form::ref4:
    case Form::sec_offset:
      return {reader.fixed(4)};
    case Form::data8:
    case Form::addr:
      return {reader.fixed(8)};
    case Form::sdata:
      return {reader.leb128(true)};
    case Form::udata:
      return {reader.leb128()};
    case Form::string:
      return {0, reader.string()};
    case Form::block1:
      return {0, reader.take(reader.fixed(1))};
    case Form::block2:
      return {0, reader.take(reader.fixed(2))};
    case Form::block4:
      return {0, reader.take(reader.fixed(4))};
    case Form::block:
    case Form::exprloc:
      return {0, reader.take(reader.leb128())};
  }
  fail("the compiler's debug information uses form {:#x}, which this ptxbind does not read",
       static_cast<int>(form));
}

/// Returns the offset of the entry's type, or 0.
std::uint64_t read_attributes(Reader& reader, const Abbreviation& abbreviation, Entry& entry) {
  std::uint64_t type = 0;
  std::optional<std::uint64_t> from_top_bit;
  for (const auto& [attribute, form] : abbreviation.attributes) {
    const auto [number, bytes] = read_value(reader, form);
    switch (attribute) {
      case Attribute::name:
        entry.name = bytes;
        break;
      case Attribute::linkage_name:
      case Attribute::mips_linkage_name:
        entry.symbol = stabilize_symbols(bytes);
        break;
      case Attribute::type:
        type = number;
        break;
      case Attribute::decl_file:
        entry.file = static_cast<int>(number);
        break;
      case Attribute::decl_line:
        entry.line = static_cast<int>(number);
        break;
      case Attribute::byte_size:
        entry.size = number;
        break;
      case Attribute::const_value:
      case Attribute::count:
        entry.value = number;
        break;
      case Attribute::upper_bound:
        entry.value = number + 1;
        break;
      case Attribute::bit_size:
        entry.bit_width = number;
        break;
      case Attribute::bit_offset:
        from_top_bit = number;
        break;
      case Attribute::data_bit_offset:
        entry.bit_offset = number;
        break;
      case Attribute::data_member_location:  // a number, or DW_OP_plus_uconst and one
        entry.bit_offset = 8 * (bytes.empty() ? number : Reader(bytes.substr(1)).leb128());
        break;
    }
  }
  // DWARF 2 counts a bit-field down from the top of its storage unit.
  if (from_top_bit) entry.bit_offset += 8 * entry.size - *from_top_bit - entry.bit_width.value_or(0);
  return type;
}

/// A bit-field as wide as its type is written as a plain member, even where packing starts it within a byte.
void restore_bit_fields(const std::vector<Entry*>& members) {
  for (std::size_t i = 1; i < members.size(); ++i) {
    const Entry& before = *members[i - 1];
    Entry& member = *members[i];
    const std::uint64_t end = before.bit_offset + before.bit_width.value_or(0);
    if (!before.bit_width || member.bit_width || end <= member.bit_offset) continue;
    if (unqualified(member.type)->tag == Tag::structure) continue;  // empty, and [[no_unique_address]]
    member.bit_offset = end;
    member.bit_width = 8 * unqualified(member.type)->size;
  }
}

}  // namespace

std::vector<const Entry*> Entry::children_with(Tag wanted) const {
  std::vector<const Entry*> found;
  std::ranges::copy_if(children, std::back_inserter(found),
                       [&](const Entry* child) { return child->tag == wanted; });
  return found;
}

const Entry* unqualified(const Entry* type) {
  constexpr Tag wrappers[] = {Tag::typedef_, Tag::const_, Tag::volatile_, Tag::restrict_};
  while (type != nullptr && std::ranges::count(wrappers, type->tag) > 0) type = type->type;
  return type;
}

DebugInfo::DebugInfo(const ir::Module& module) {
  for (const ir::SourceFile& file : module.files) files_[file.index] = file.path;
  const std::string bytes = section_bytes(module, "debug_info");
  if (bytes.empty()) fail("the compiler wrote no debug information, which the signatures come from");
  const auto abbreviations = read_abbreviations(section_bytes(module, "debug_abbrev"));
  Reader reader(bytes);
  reader.take(4);
  if (const auto version = reader.fixed(2); version > 4) fail("this ptxbind does not read DWARF {}", version);
  reader.take(5);

  std::unordered_map<std::uint64_t, const Entry*> by_offset;
  std::vector<std::pair<Entry*, std::uint64_t>> types;
  std::vector<Entry*> parents;
  std::map<const Entry*, std::vector<Entry*>> struct_members;
  while (!reader.done()) {
    const std::size_t offset = reader.position();
    const std::uint64_t code = reader.leb128();
    if (code == 0) {
      if (!parents.empty()) parents.pop_back();
      continue;
    }
    const Abbreviation& abbreviation = abbreviations.at(code);
    Entry& entry = entries_.emplace_back(Entry{abbreviation.tag});
    by_offset[offset] = &entry;
    if (const auto type = read_attributes(reader, abbreviation, entry)) types.emplace_back(&entry, type);
    if (!entry.symbol.empty()) by_symbol_.emplace(entry.symbol, &entry);
    if (!parents.empty()) parents.back()->children.push_back(&entry);
    if (entry.tag == Tag::member && parents.back()->tag != Tag::union_)
      struct_members[parents.back()].push_back(&entry);
    if (abbreviation.has_children) parents.push_back(&entry);
  }
  for (const auto& [entry, offset] : types) entry->type = by_offset[offset];
  for (const auto& [record, members] : struct_members) restore_bit_fields(members);
}

const Entry* DebugInfo::find(const std::string& symbol) const {
  const auto found = by_symbol_.find(symbol);
  return found == by_symbol_.end() ? nullptr : found->second;
}

std::string DebugInfo::file_of(const Entry& entry) const {
  const auto found = files_.find(entry.file);
  return found == files_.end() ? "" : found->second;
}

}  // namespace ptxbind::generator::dwarf
