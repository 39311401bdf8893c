#include "ir/kernels.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "ir/syntax/parse.hpp"
#include "ir/syntax/print.hpp"
#include "support/test.hpp"

namespace ptxbind::test {

std::string kernel_text(const KernelParts& parts) {
  return fmt::format(R"(.version 7.0
.target {}
.address_size 64
{}
.visible .entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u32 n, .param .f32 s) {} {{
  .reg .pred %p<10>; .reg .b16 %h<10>; .reg .b32 %r<10>; .reg .b64 %d<10>; .reg .f32 %f<10>, %s; .reg .f64 %g<10>;
  .reg .b32 %n, %i, %block, %width, %thread; .reg .b64 %a, %b, %c, %ai, %bi, %ci, %offset; .reg .pred %past;
  ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %c, [c]; ld.param.u32 %n, [n]; ld.param.f32 %s, [s];
  mov.u32 %block, %ctaid.x; mov.u32 %width, %ntid.x; mov.u32 %thread, %tid.x;
  mad.lo.s32 %i, %block, %width, %thread;
  mul.wide.s32 %offset, %i, 4;
  add.s64 %ai, %a, %offset; add.s64 %bi, %b, %offset; add.s64 %ci, %c, %offset;
  {}
done:
  ret;
}}
)",
                     parts.target, parts.before, parts.directives, parts.body);
}

ir::Module kernel(const KernelParts& parts) { return ir::parse(kernel_text(parts)); }

ir::Module checked_kernel(const std::string& body, const std::string& before) {
  return kernel({"setp.ge.s32 %past, %i, %n; @%past bra done;\n" + body, before});
}

ir::Module module_of(const std::string& declarations) {
  return ir::parse(".version 7.0\n.target sm_80\n.address_size 64\n" + declarations);
}

ir::Module reference_kernel(const std::string& file) {
  const std::string wrapper = read_file(shared_path("reference/" + file));
  const std::size_t start = wrapper.find(".version");
  return ir::parse(wrapper.substr(start, wrapper.find('`', start) - start));
}

std::size_t occurrences(const ir::Module& module, std::string_view text) {
  const std::string printed = ir::print(module);
  std::size_t count = 0;
  for (auto at = printed.find(text); at != std::string::npos; at = printed.find(text, at + 1)) ++count;
  return count;
}

}  // namespace ptxbind::test
