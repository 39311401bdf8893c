#include "image/table_format.hpp"

#include <zstd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <optional>

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/hash.hpp"

namespace ptxbind::image {
namespace {

using nlohmann::json;

constexpr std::string_view magic = "ptxbind table ";
constexpr int compression_level = 19;
constexpr unsigned long long largest_content = 4ULL << 30;

struct Header {
  int format = 0;
  Compression compression = Compression::none;
  std::size_t length = 0;  ///< of this line
  std::size_t content_bytes = 0;
  std::uint64_t checksum = 0;
};

std::optional<Header> read_header(std::string_view bytes) {
  const auto end = bytes.substr(0, 128).find('\n');
  if (!bytes.starts_with(magic) || end == std::string_view::npos) return {};
  const std::string line(bytes.substr(magic.size(), end - magic.size()));
  Header header{.length = end + 1};
  char method[16] = {};
  const int fields = std::sscanf(line.c_str(), "%4d %15s %18zu %16" SCNx64, &header.format, method,
                                 &header.content_bytes, &header.checksum);
  if (fields != 4 && header.format <= table_format) return {};
  header.compression = method == std::string_view("zstd") ? Compression::zstd : Compression::none;
  return header;
}

// Lists stand for structs, and a symbol is left out where it repeats: compressed tables are small enough
// for the manifest to count.

json encode(const ValueType& type) { return json::array({type.kind, type.size, type.is_const ? 1 : 0}); }

ValueType decode_type(const json& list) { return {list.at(0), list.at(2) == 1, list.at(1)}; }

json encode_symbols(const std::string& name, const std::vector<std::string>& symbols) {
  json list = symbols;
  const auto before_last = [&] { return list.size() > 1 ? list[list.size() - 2] : json(name); };
  while (!list.empty() && list.back() == before_last()) list.erase(list.size() - 1);
  return list;
}

std::vector<std::string> decode_symbols(const std::string& name, const json& list, std::size_t images) {
  std::vector<std::string> symbols = list;
  const std::string last = symbols.empty() ? name : symbols.back();
  symbols.resize(images, last);
  return symbols;
}

json encode(const Kernel& kernel) {
  json parameters = json::array();
  for (const Parameter& parameter : kernel.parameters) {
    parameters.push_back(
        json::array({parameter.name, parameter.spelling, encode(parameter.type), encode(parameter.element),
                     parameter.alignment, parameter.pointer_offsets}));
  }
  json list =
      json::array({kernel.name, encode_symbols(kernel.name, kernel.symbols), parameters, kernel.refusal});
  // Readers of this format pass over items that they do not know.
  if (!kernel.alias.empty()) list.push_back(kernel.alias);
  return list;
}

Kernel decode_kernel(const json& list, std::size_t images) {
  Kernel kernel{
      .name = list.at(0), .symbols = decode_symbols(list.at(0), list.at(1), images), .refusal = list.at(3)};
  if (list.size() > 4) kernel.alias = list[4];
  for (const json& field : list.at(2)) {
    kernel.parameters.push_back({field.at(0), field.at(1), decode_type(field.at(2)), decode_type(field.at(3)),
                                 field.at(4), field.at(5)});
  }
  return kernel;
}

std::string encode(const Table& table) {
  json images = json::array();
  json bodies = json::array();
  json kernels = json::array();
  json variables = json::array();
  for (const Image& image : table.images) {
    images.push_back(json::array(
        {to_string(image.target), image.format, image.version.major, image.version.minor, image.body}));
  }
  for (const std::string& body : table.bodies) bodies.push_back(body.size());
  for (const Kernel& kernel : table.kernels) kernels.push_back(encode(kernel));
  for (const Variable& variable : table.variables) {
    variables.push_back(json::array({variable.name, encode_symbols(variable.name, variable.symbols)}));
  }
  std::string content = json::array({table.name, images, bodies, kernels, variables})
                            .dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace) +
                        '\n';
  for (const std::string& body : table.bodies) content += body;
  return content;
}

Table decode(std::string_view content) {
  const std::string_view line = content.substr(0, content.find('\n'));
  const json manifest = json::parse(line);
  Table table{.name = manifest.at(0)};
  std::size_t offset = line.size() + 1;
  for (const json& size : manifest.at(2))
    offset += table.bodies.emplace_back(content.substr(offset, size)).size();
  for (const json& field : manifest.at(1)) {
    table.images.push_back(
        {parse_target(field.at(0).get<std::string>()), field.at(1), {field.at(2), field.at(3)}, field.at(4)});
    if (table.images.back().body >= table.bodies.size()) throw std::out_of_range("an image has no body");
  }
  for (const json& kernel : manifest.at(3))
    table.kernels.push_back(decode_kernel(kernel, table.images.size()));
  for (const json& field : manifest.at(4)) {
    table.variables.push_back({field.at(0), decode_symbols(field.at(0), field.at(1), table.images.size())});
  }
  return table;
}

std::size_t checked(std::size_t zstd_result) {
  if (ZSTD_isError(zstd_result) != 0) fail("zstd: {}", ZSTD_getErrorName(zstd_result));
  return zstd_result;
}

std::string compress(std::string_view content) {
  std::string packed(ZSTD_compressBound(content.size()), '\0');
  packed.resize(checked(
      ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), compression_level)));
  return packed;
}

std::string decompress(std::string_view packed) {
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > largest_content) fail("its stated size is past the limit of 4 GiB");
  std::string content(size, '\0');
  checked(ZSTD_decompress(content.data(), content.size(), packed.data(), packed.size()));
  return content;
}

[[noreturn]] void fail_damaged(std::string_view cause) {
  fail("a kernel table is damaged ({}). Generate it again; generated files must not be edited.", cause);
}

}  // namespace

std::string write_table(const Table& table, Compression compression) {
  const bool packed = compression == Compression::zstd;
  const std::string content = packed ? compress(encode(table)) : encode(table);
  return fmt::format("{}{} {} {} {:016x}\n", magic, table_format, packed ? "zstd" : "plain", content.size(),
                     stable_hash(content)) +
         content;
}

Table read_table(std::string_view bytes) {
  const auto header = read_header(bytes);
  if (!header) fail_damaged("its first line is not a table's");
  if (header->format > table_format) {
    fail(
        "a kernel table has format {}, and this ptxbind reads formats up to {}. Update the library, or "
        "generate the file again with the ptxbind that matches it.",
        header->format, table_format);
  }
  const std::string_view content = bytes.substr(header->length, header->content_bytes);
  if (content.size() != header->content_bytes) fail_damaged("it is cut short");
  if (stable_hash(content) != header->checksum) fail_damaged("its checksum does not match");
  try {
    return header->compression == Compression::zstd ? decode(decompress(content)) : decode(content);
  } catch (const std::exception& error) {
    fail_damaged(error.what());
  }
}

std::vector<std::string_view> find_tables(std::string_view file) {
  std::vector<std::string_view> tables;
  for (auto at = file.find(magic); at != std::string_view::npos; at = file.find(magic, at + magic.size())) {
    if (const auto header = read_header(file.substr(at))) {
      tables.push_back(file.substr(at, header->length + header->content_bytes));
    }
  }
  return tables;
}

}  // namespace ptxbind::image
