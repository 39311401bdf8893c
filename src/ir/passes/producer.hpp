// Runs single threads of one launch inside another's kernel, and hands on what they store.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ir/analysis/sites.hpp"
#include "ir/passes/stage_editor.hpp"

namespace ptxbind::ir {

/// An element of the array with an identity.
using Cell = std::pair<std::uint32_t, Element>;

/// Assignable registers for what a thread has stored in a cell.
struct Stored {
  Value is_valid = no_value;
  std::vector<Value> lanes{};
};

using StoredValues = std::map<Cell, Stored>;

/// Adds code that makes them invalid. Their lanes get a value too: `define_guarded_loads` says why.
void invalidate(StageEditor& editor, const StoredValues& values);

/// Launches in one row, fused.
class Producer {
 public:
  explicit Producer(const Chain& chain);

  const Stage& stage() const { return stage_; }
  const std::vector<Site>& sites() const { return sites_.all; }
  std::uint32_t identity(const Site& site) const { return stage_.pointers[site.pointer].identity; }

  /// The cells that it stores once, at its end. Nothing else of it writes their bytes.
  const std::vector<Cell>& results() const { return results_; }

  /// Whether it stores nothing but those, so that it can run without storing at all.
  bool stores_only_results() const;

  /// Registers for each result.
  StoredValues registers(Program& program) const;

  enum class Stores : bool { dropped, kept };

  /// Adds the work of the thread with this number, if there is such a thread, and updates `values`.
  void run(StageEditor& editor, Value number, const StoredValues& values, Stores stores) const;

 private:
  Stage stage_;
  Sites sites_;
  std::vector<Cell> results_;
};

/// Whether `forward` can serve this load from a cell.
bool can_forward(const Program& program, const Operation& load, const Element& element);

/// Adds the load, made so that it takes the stored value where `is_valid` holds.
void forward(StageEditor& editor, Operation load, const std::vector<Value>& lanes, Value is_valid);

/// Tells by which sums an access's address comes from its pointer.
class Offsets {
 public:
  explicit Offsets(const Program& program) : program_(program), definitions_(find_definitions(program)) {}

  /// Adds code for the number of the thread that has this element at the site's address, or for 2^32 - 1.
  /// Refuses an address that is made in another way.
  Value owner(StageEditor& editor, const Site& site, Indices& indices, const Line& start) const;

 private:
  Value distance(StageEditor& editor, Value address, Indices& indices) const;

  const Program& program_;
  std::vector<const Operation*> definitions_;
};

}  // namespace ptxbind::ir
