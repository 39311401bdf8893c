#include "image/choice.hpp"

#include "support/test.hpp"

using namespace ptxbind;
using namespace ptxbind::image;

namespace {

Image ptx(std::string_view target) {
  return {parse_target(target), Format::ptx, *oldest_ptx_version(parse_target(target))};
}
Image cubin(std::string_view target) { return {parse_target(target), Format::cubin, {9, 0}}; }

std::string chosen(const std::vector<Image>& images, int sm, int driver = 13000) {
  const Verdict best = rank(images, {sm, {driver}}).front();
  return best.rejection.empty() ? to_string(images[best.image]) : "none";
}

}  // namespace

TEST_CASE("targets are read in every usual spelling") {
  for (const char* text : {"sm_90a", "compute_90a", "90a", "9.0a"})
    CHECK(to_string(parse_target(text)) == "sm_90a");
  CHECK(to_string(parse_target("10.3f")) == "sm_103f");
  for (const char* text : {"", "sm_", "8", "sm_80x", "ampere", "8.", "8.10", "-80", "80 "}) {
    CHECK_THROWS_WITH(parse_target(text), mentions("is not a target"));
  }
  CHECK(parse_cuda_version("12.2").value == 12020);
  CHECK_THROWS_WITH(parse_cuda_version("580"), mentions("not a CUDA version"));
}

TEST_CASE("PTX versions map to drivers across the break at 8.6") {
  CHECK(oldest_driver(ir::Version{8, 5}).value == 12050);
  CHECK(oldest_driver(ir::Version{8, 6}).value == 12070);
  CHECK(oldest_driver(ir::Version{9, 7}).value == 13070);
  CHECK(oldest_ptx_version(parse_target("90a")) == ir::Version{8, 0});
  CHECK(oldest_ptx_version(parse_target("100f")) == ir::Version{8, 8});
  CHECK_FALSE(oldest_ptx_version(parse_target("80a")));
}

TEST_CASE("machine code is preferred within its major version") {
  const std::vector images{ptx("75"), ptx("86"), cubin("80")};
  CHECK(chosen(images, 86) == "sm_80 cubin");
  CHECK(chosen(images, 90) == "sm_86");
  CHECK(chosen(images, 87) == "sm_86");
  CHECK(chosen(images, 86, 12080) == "sm_86");
}

TEST_CASE("Thor goes by two numbers and is of no other family") {
  CHECK(chosen({ptx("101a")}, 110) == "sm_101a");
  CHECK(chosen({ptx("101f")}, 103) == "none");
  CHECK(chosen({ptx("100f")}, 101) == "none");
  CHECK(chosen({ptx("100f")}, 110) == "none");
}

TEST_CASE("the remedy names what stands in the way") {
  const std::vector images{ptx("90")};
  CHECK_THAT(remedy(images, {80, {13000}}), mentions("--arch 80"));
  CHECK_THAT(remedy(std::vector{ptx("90a")}, {90, {11080}}), mentions("CUDA 12.0"));
  CHECK(remedy(std::vector{ptx("75")}, {75, {11040}}) == "Update the driver to CUDA 11.8 or later.");
  CHECK_THAT(remedy(images, {90, {13000}, parse_target("80")}), mentions("not among the images"));
  CHECK_THAT(remedy(images, {80, {13000}, parse_target("90")}), mentions("cannot run here"));
}
