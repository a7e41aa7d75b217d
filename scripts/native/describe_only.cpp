// An operator's own describe() in the shape of its _select function, to show its share of that one's time.
// Compile it with the operator's host header included, and OPERATOR defined as its name.
namespace op = km::host::OPERATOR;

#define KM_JOIN(a, b) a##b
#define KM_NAME(name) KM_JOIN(describe_only_, name)

extern "C" KM_API km_status KM_NAME(OPERATOR)(const op::Args* args, const km_stream_config*, km_selection*) {
  static op::Call call;
  return op::describe(*args, {128, 64, 65536}, call).code();
}
