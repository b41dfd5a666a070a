// What the system's own programs need in order to work in views as they do outside.
#pragma once

#include "plan/layout.hpp"
#include "plan/path_rules.hpp"

namespace sbx {

// Grants the system's programs, libraries and settings.
void add_system(Resolver& resolver, GrantsByPath& granted);

inline constexpr std::string_view kLocalTime = "/etc/localtime";

// A program that cannot read these says nothing, and then cuts UTF-8 apart, sorts otherwise or shows another time.
inline constexpr std::string_view kLocaleData[] = {"/usr/lib/locale", "/usr/share/locale", "/usr/share/zoneinfo",
                                                   kLocalTime};

// Grants them for reading, if path rules would deny that, the promises would not, and nothing of them is hidden.
void add_locale_data(const Policy& policy, Resolver& resolver, PathRules& rules);

// A private root has none of the sockets through which a directory service would name the user.
void add_own_account(const Account& account, Resolver& resolver, PathRules& rules, Layout& layout);

// Shows a text of sbx's making in the place of a file, if the host has that file.
void replace_by_text(const char* path, std::string content, const char* reason, Resolver& resolver, PathRules& rules,
                     Layout& layout);

// Through these, look-ups reach the host's resolver, and so the network.
inline constexpr std::string_view kResolverSocketDirectories[] = {"/run/nscd", "/var/run/nscd", "/run/systemd/resolve",
                                                                  "/run/avahi-daemon"};

}  // namespace sbx
