// Which instances serve a call, and why the others do not.
#include <inttypes.h>
#include <string.h>

#include "dispatch.h"

namespace km::host {
namespace {

bool serves_trait(const Request& request, const table::Entry& entry, uint32_t index) {
  const TraitSignature& trait = request.signature.traits[index];
  const uint32_t has = entry.digits[index], demanded = request.digit(index);
  return has == table::kAnyValue || trait.serves[has * trait.values.size + demanded];
}

// 0 when the instance serves the call. Any number of guards is nearer than one wrong trait.
int declared_distance(const Request& request, const table::Entry& entry) {
  int distance = 0;
  for (uint32_t trait = 0; trait < request.signature.traits.size; ++trait) {
    distance += serves_trait(request, entry, trait) ? 0 : 1000;
  }
  for (const table::Atom& atom : entry.guard) distance += !atom.holds(request.demand.facts);
  return distance;
}

// Only an instance whose traits and guards suit the call is asked. A refusal is nearer than any guard.
int distance(const Request& request, const table::Entry& entry) {
  const int declared = declared_distance(request, entry);
  return declared ? 1 + declared : refusal(request, *entry.instance) != nullptr;
}

void append_trait(Text& text, const TraitSignature& trait, uint32_t digit) {
  const char* json = trait.values[digit];
  const int quotes = json[0] == '"';
  text.append(" %s=%.*s", trait.name, static_cast<int>(strlen(json)) - 2 * quotes, json + quotes);
}

void append_call(Text& text, const Request& request) {
  const Signature& signature = request.signature;
  for (uint32_t index = 0; index < signature.traits.size; ++index) {
    if (request.fits(index)) append_trait(text, signature.traits[index], request.digit(index));
  }
  for (uint32_t fact = 0; fact < signature.facts.size; ++fact) {
    text.append(" %s=%" PRId64, signature.facts[fact], request.demand.facts[fact]);
  }
}

void append_differences(Text& text, const Request& request, const table::Entry& entry) {
  text.append("%s, which", table::name_of(*entry.instance));
  if (declared_distance(request, entry) == 0) {
    const char* reason = refusal(request, *entry.instance);
    return text.append(" refuses the call: %.200s", reason ? reason : "");
  }
  bool differs = false;
  for (uint32_t trait = 0; trait < request.signature.traits.size; ++trait) {
    if (serves_trait(request, entry, trait)) continue;
    if (!differs) text.append(" has");
    append_trait(text, request.signature.traits[trait], entry.digits[trait]);
    differs = true;
  }
  const char* lead = differs ? " and has the guard " : " has the guard ";
  for (const table::Atom& atom : entry.guard) {
    if (atom.holds(request.demand.facts)) continue;
    text.append("%s%s", lead, atom.text.get());
    lead = " and ";
  }
}

struct Nearest {
  const table::Entry* entry = nullptr;
  int distance = 1 << 20;
};

Nearest nearest_of(const Request& request, uint32_t kernel) {
  Nearest nearest;
  for (const table::Entry& entry : request.table->kernels[kernel].entries) {
    const int away = distance(request, entry);
    if (away < nearest.distance) nearest = {&entry, away};
  }
  return nearest;
}

const Route& nearest_route(const Request& request) {
  const Route* nearest = nullptr;
  int least = INT32_MAX;
  for (uint32_t open = request.open_routes(); open; open &= open - 1) {
    const Route& route = request.signature.routes[__builtin_ctz(open)];
    int away = 0;
    for (uint32_t kernel : route) away += nearest_of(request, kernel).distance;
    if (away < least) nearest = &route, least = away;
  }
  return *nearest;
}

void append_cause(Text& text, const Request& request) {
  for (uint32_t index = 0; index < request.signature.traits.size; ++index) {
    const TraitSignature& trait = request.signature.traits[index];
    if (request.fits(index)) continue;
    return text.append("\n  the blueprint has no %s that is large enough", trait.name);
  }
  if (!request.open_routes()) {
    return text.append("\n  the blueprint has no such call%s", request.signature.call_rules);
  }
  for (uint32_t kernel : nearest_route(request)) {
    const Nearest nearest = nearest_of(request, kernel);
    if (!nearest.entry)
      text.append("\n  the library holds no instance of %s", request.signature.kernels[kernel]);
    if (!nearest.entry || nearest.distance == 0) continue;
    text.append("\n  nearest: ");
    append_differences(text, request, *nearest.entry);
  }
}

const table::Entry* find_entry(const table::Kernel& kernel, const char* name) {
  const auto compare = [](const void* name, const void* entry) {
    return strcmp(static_cast<const char*>(name),
                  table::name_of(*static_cast<const table::Entry*>(entry)->instance));
  };
  return static_cast<const table::Entry*>(
      bsearch(name, kernel.entries.begin(), kernel.entries.size, sizeof(table::Entry), compare));
}

Status force(const Request& request, const char* name, const Instance** forced, uint32_t& forced_kernels) {
  if (!name) return Status::invalid("a name in the config's instances is null");
  for (uint32_t kernel = 0; kernel < request.table->kernels.size; ++kernel) {
    const table::Entry* entry = find_entry(request.table->kernels[kernel], name);
    if (!entry) continue;
    if (forced_kernels >> kernel & 1) {
      return Status::invalid("two instances of %s are forced", request.signature.kernels[kernel]);
    }
    forced_kernels |= 1u << kernel;
    forced[kernel] = entry->instance.get();
    if (distance(request, *entry) == 0) return Status::ok();
    Text text;
    append_call(text, request);
    text.append("\n  forced: ");
    append_differences(text, request, *entry);
    return Status::failure(KM_NO_INSTANCE, "the forced instance does not serve%s", text.c_str());
  }
  return Status::invalid("the library holds no instance on %s named %.200s",
                         request.context->target().name.get(), name);
}

// A bit for each kernel of the route if all of them have an instance, or else 0.
uint32_t kernels_if_served(const Request& request, const Route& route) {
  uint32_t kernels = 0;
  for (uint32_t kernel : route) {
    if (!best_instance(request, kernel)) return 0;
    kernels |= 1u << kernel;
  }
  return kernels;
}

}  // namespace

Status dispatch_forced(Request& request) {
  const km_stream_config& config = *request.config;
  if (config.instance_count < 0) return Status::invalid("instance_count is %d", config.instance_count);
  if (!config.instances) return Status::invalid("the config has an instance_count, but instances is null");
  if (!request.open_routes()) return explain_miss(request);

  const Instance* forced[kMaxEach] = {};
  uint32_t forced_kernels = 0;
  for (int i = 0; i < config.instance_count; ++i)
    KM_TRY(force(request, config.instances[i], forced, forced_kernels));
  for (uint32_t open = request.open_routes(); open; open &= open - 1) {
    const Route& route = request.signature.routes[__builtin_ctz(open)];
    if (forced_kernels & ~kernels_if_served(request, route)) continue;
    for (uint32_t kernel : route) {
      request.plan[kernel] = forced[kernel] ? forced[kernel] : best_instance(request, kernel);
    }
    request.route = &route;
    return Status::ok();
  }
  Request unforced = request;
  if (!dispatch(unforced)) return explain_miss(request);
  return Status::failure(KM_NO_INSTANCE,
                         "no route that serves this call has all the forced instances' kernels");
}

size_t list_serving(const Request& request, const char** names, size_t capacity) {
  uint32_t kernels = 0;
  for (uint32_t open = request.open_routes(); open; open &= open - 1) {
    kernels |= kernels_if_served(request, request.signature.routes[__builtin_ctz(open)]);
  }
  size_t count = 0;
  for (; kernels; kernels &= kernels - 1) {
    for (const table::Entry& entry : request.table->kernels[__builtin_ctz(kernels)].entries) {
      if (distance(request, entry) != 0) continue;
      if (count < capacity) names[count] = table::name_of(*entry.instance);
      ++count;
    }
  }
  return count;
}

Status explain_miss(const Request& request) {
  Text text;
  append_call(text, request);
  append_cause(text, request);
  return Status::failure(KM_NO_INSTANCE, "no instance on %s for%s", request.context->target().name.get(),
                         text.c_str());
}

}  // namespace km::host
