#include "driver/jit.hpp"

#include "base/scope_exit.hpp"
#include "driver/api.hpp"
#include "driver/lifetime.hpp"

namespace ptxbind::driver {
namespace {

using cuda::Status;

struct ErrorLog {
  static constexpr unsigned option_count = 2;
  char text[8192] = {};
  int options[option_count] = {cuda::jit_error_log, cuda::jit_error_log_bytes};
  void* values[option_count] = {text, reinterpret_cast<void*>(sizeof text - 1)};
};

/// Throws unless the failure is about the code.
std::string rejection_of(Status status, const ErrorLog& log) {
  if (!blames_code(status)) fail_with(status, "loading a module");
  return describe(status) + (log.text[0] != '\0' ? "\n" : "") + log.text;
}

}  // namespace

bool blames_code(Status status) {
  return status == Status::invalid_image || status == Status::no_binary_for_gpu ||
         status == Status::invalid_ptx || status == Status::jit_compiler_not_found ||
         status == Status::unsupported_ptx_version || status == Status::jit_compilation_disabled ||
         status == Status::invalid_source;
}

CompileResult compile(const std::string& ptx) {
  ErrorLog log;
  cuda::Linker linker = nullptr;
  Status status = api().cuLinkCreate.attempt(ErrorLog::option_count, log.options, log.values, &linker);
  if (status != Status::success) return {{}, status, rejection_of(status, log)};
  const ScopeExit destroy([&] { api().cuLinkDestroy.attempt(linker); });
  status = api().cuLinkAddData.attempt(linker, cuda::jit_input_ptx, const_cast<char*>(ptx.c_str()),
                                       ptx.size() + 1, "ptxbind", 0, nullptr, nullptr);
  void* machine_code = nullptr;
  std::size_t bytes = 0;
  if (status == Status::success) status = api().cuLinkComplete.attempt(linker, &machine_code, &bytes);
  renew_exit_watch();
  if (status != Status::success) return {{}, status, rejection_of(status, log)};
  return {std::string(static_cast<const char*>(machine_code), bytes)};
}

LoadResult load_result(cuda::Module module, Status status) {
  if (status == Status::success) return {module};
  return {nullptr, status, rejection_of(status, {})};
}

LoadResult load_compiled(const std::string& machine_code) {
  cuda::Module module = nullptr;
  const Status status = api().cuModuleLoadData.attempt(&module, machine_code.data());
  return load_result(module, status);
}

LoadResult load(const std::string& code, Compiler compiler) {
  if (compiler == Compiler::linker) {
    const CompileResult compiled = compile(code);
    if (compiled.machine_code.empty()) return {nullptr, compiled.status, compiled.rejection};
    return load_compiled(compiled.machine_code);
  }
  ErrorLog log;
  cuda::Module module = nullptr;
  const Status status = api().cuModuleLoadDataEx.attempt(&module, code.c_str(), ErrorLog::option_count,
                                                         log.options, log.values);
  renew_exit_watch();
  if (status == Status::success) return {module};
  return {nullptr, status, rejection_of(status, log)};
}

}  // namespace ptxbind::driver
