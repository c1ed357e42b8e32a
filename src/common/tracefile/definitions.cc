#include "common/tracefile/definitions.h"

#include <map>

#include "common/base/wire.h"

namespace opscope::tracefile {
namespace {

struct FirstField {
  uint32_t id = 0;

  void fields(auto& field) { field(1, id); }
};

template <class T>
std::optional<T> definition_of(const Definitions& definitions, uint32_t id) {
  const auto found = definitions.find(definition_key(T::record_type, id));
  if (found == definitions.end()) return std::nullopt;
  auto decoded = wire::decode<T>(found->second);
  return decoded ? std::optional(std::move(*decoded)) : std::nullopt;
}

}  // namespace

uint64_t definition_key(const Record& record) {
  if (record.type != Site::record_type && record.type != Shapes::record_type && record.type != ModelFile::record_type)
    return 0;
  const uint32_t id = wire::decode<FirstField>(record.payload).value_or(FirstField()).id;
  return id == 0 ? 0 : definition_key(record.type, id);
}

Renumbered::Renumbered(const Definitions& definitions, std::set<uint32_t> site_ids,
                       const std::set<uint32_t>& shapes_ids) {
  std::map<uint32_t, Site> needed;
  while (!site_ids.empty()) {
    const uint32_t id = site_ids.extract(site_ids.begin()).value();
    auto found = needed.contains(id) ? std::nullopt : definition_of<Site>(definitions, id);
    if (!found) continue;
    site_ids.insert({found->parent, found->model});
    needed.emplace(id, std::move(*found));
  }
  for (auto& [id, found] : needed) {
    new_ids_[definition_key(Site::record_type, id)] = found.id = static_cast<uint32_t>(sites_.size());
    if (auto file = definition_of<ModelFile>(definitions, id))
      model_files_.emplace_back(std::move(*file)).model = found.id;
    sites_.push_back(std::move(found));
  }
  for (Site& kept : sites_) std::tie(kept.parent, kept.model) = std::pair(site(kept.parent), site(kept.model));

  for (const uint32_t id : shapes_ids) {
    auto found = definition_of<Shapes>(definitions, id);
    if (!found) continue;
    new_ids_[definition_key(Shapes::record_type, id)] = found->id = static_cast<uint32_t>(shapes_.size() + 1);
    shapes_.push_back(std::move(*found));
  }
}

void Renumbered::apply_to(std::vector<Span>& spans) const {
  for (Span& span : spans) std::tie(span.site, span.shapes) = std::pair(site(span.site), shapes(span.shapes));
  std::erase_if(spans, [](const Span& span) { return span.site == 0; });
}

}  // namespace opscope::tracefile
