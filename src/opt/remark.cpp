#include "opt/remark.hpp"

namespace ptxbind::opt {

std::string Remark::text() const {
  const std::string partner = subject.empty() ? "" : " with " + subject;
  switch (kind) {
    case Kind::keeps_place:
      return "keeps its place: " + refusal->text();
    case Kind::not_rewritten:
      return "not rewritten: " + refusal->text();
    case Kind::not_fused:
      return "not fused" + partner + ": " + refusal->text();
    case Kind::not_merged:
      return "not merged" + partner + ": " + refusal->text();
    case Kind::timed:
      return "timed alone: " + detail;
    case Kind::applied:
    case Kind::pass_refused:
      break;
  }
  return detail;
}

}  // namespace ptxbind::opt
