#include "outside/analysis/memory/ledger.h"

namespace opscope {

Accounts::Accounts(const Trace& trace, const Breakdown& breakdown)
    : trace_(trace), accounts_{{0, 0, false}}, holders_{{HolderKind::arena, "(unused in the arena)"}} {
  for (const std::string_view name : display_names(trace)) site_names_.emplace_back(name);
  for (const Row& row : breakdown.rows) site_names_[row.site] = row.label();
}

uint32_t Accounts::find(uint32_t site, uint32_t origin, bool is_mapped) {
  const uint64_t key = uint64_t{site} << 33 | uint64_t{origin} << 1 | (is_mapped ? 1 : 0);
  const auto [account, is_new] = by_site_and_origin_.try_emplace(key, accounts_.size());
  if (!is_new) return account->second;
  Holder holder{HolderKind::unknown, "(outside operators)"};
  CodeLocation place;
  if (site != 0) {
    holder = {trace_.sites[site].level == Level::scope ? HolderKind::range : HolderKind::operator_call,
              site_names_[site]};
  } else if (trace_.origins[origin].id != 0) {
    place = trace_.origins[origin].location;
    holder = {HolderKind::function, std::string(place.label())};
  }
  const auto [known, is_new_holder] =
      holders_by_name_.try_emplace({holder.kind, holder.name, place.file, place.line}, holders_.size());
  if (is_new_holder) holders_.push_back(std::move(holder));
  accounts_.push_back({known->second, origin, is_mapped});
  return account->second;
}

std::vector<Holder> Accounts::holders(std::span<const int64_t> bytes) const {
  struct Sum {
    size_t largest;  // an account
    int64_t bytes = 0;
    int64_t mapped_bytes = 0;
  };
  std::map<uint32_t, Sum> sums;  // by holder
  for (size_t account = 0; account < bytes.size(); ++account) {
    if (bytes[account] == 0) continue;
    Sum& sum = sums.try_emplace(accounts_[account].holder, Sum{account}).first->second;
    sum.bytes = add(sum.bytes, bytes[account]);
    if (accounts_[account].is_mapped) sum.mapped_bytes = add(sum.mapped_bytes, bytes[account]);
    if (bytes[account] > bytes[sum.largest]) sum.largest = account;
  }
  std::vector<Holder> found;
  for (const auto& [holder, sum] : sums) {
    if (sum.bytes <= 0) continue;
    const AllocationOrigin& origin = trace_.origins[accounts_[sum.largest].origin];
    found.push_back({holders_[holder].kind, holders_[holder].name,
                     origin.id != 0 ? std::optional(origin) : std::nullopt, sum.bytes, sum.mapped_bytes});
  }
  std::ranges::stable_sort(found, std::greater(), &Holder::bytes);
  return found;
}

void Ledger::change(uint32_t account, int64_t bytes) {
  if (account >= now_.size()) {
    now_.resize(account + 1);
    saved_.resize(account + 1);
  }
  if (saved_[account].peak != peaks_) saved_[account] = {now_[account], peaks_};
  now_[account] = add(now_[account], bytes);
}

std::vector<int64_t> Ledger::at_peak() const {
  std::vector<int64_t> bytes = now_;
  for (size_t account = 0; account < bytes.size(); ++account) {
    if (saved_[account].peak == peaks_) bytes[account] = saved_[account].bytes;
  }
  return bytes;
}

}  // namespace opscope
