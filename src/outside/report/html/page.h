// Results as one HTML page that needs no other file and no network. However large a result is, its page stays under
// 10 MB, and says what it merged or left out.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

struct Counting;
struct Difference;
struct Fleet;
struct Profile;
struct Ranking;
struct SweptProfile;
struct Trace;
struct Tuning;
struct WorkloadUse;

// The workloads that a page can switch to: the few with the most time, the most first. It is empty if there is only
// one.
std::vector<const WorkloadUse*> main_workloads(const Profile& profile);

// `profile` is the summary of `trace` under `counting`. `alone` holds a profile for each of its main workloads.
std::string page_of(const Profile& profile, const Trace& trace, Counting counting, std::span<const Profile> alone);
std::string page_of(const Difference& found);
std::string page_of(const Tuning& tuning);
std::string page_of(std::span<const SweptProfile> sweep);
std::string page_of(const Ranking& ranking);
std::string page_of(const Fleet& fleet);

// A page that shows only `text`, for a command that has no charts or tables of its own.
std::string plain_page(std::string_view title, std::string_view text);

}  // namespace opscope
