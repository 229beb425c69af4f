#include "client/map_builder.hpp"

#include "wire/limits.hpp"

namespace kernelcast::detail {

MapBuilder::MapBuilder(Session& session, const KernelHandle& kernel)
    : state_(std::make_unique<State>(&session, kernel)) {}

MapBuilder::~MapBuilder() = default;

void MapBuilder::add_whole(ValueRef value) {
  const Type& type = state_->next_type();
  if (size_bytes_of(type, value.extents) < wire::large_value_bytes) {
    state_->operands.emplace_back(Column::whole(type, view_of(value)));
  } else {
    state_->operands.emplace_back(ResultOf{state_->session->put(type, view_of(value))});
  }
}

void MapBuilder::add_link(const LinkRef& link) { state_->operands.emplace_back(result_of(link)); }

void MapBuilder::add_column() {
  if (!state_->first_column) state_->first_column = state_->operands.size();
  state_->operands.emplace_back(Column(state_->next_type()));
}

void MapBuilder::add_rows(ValueRef first, std::size_t count) {
  auto& column = std::get<Column>(state_->operands.back());
  const ValueView view = view_of(first);
  if (count == 1) return column.append(view);
  const ByteSpan data(view.data, count * size_bytes_of(column.type(), view.extents));
  column.append({Layout::dense, data, view.extents}, static_cast<std::int64_t>(count));
}

std::shared_ptr<Job> MapBuilder::submit(const TaskOptions& options) {
  const std::int64_t rows = std::get<Column>(state_->operands[state_->first_column.value()]).rows();
  return state_->session->map_linked(state_->kernel, std::move(state_->operands), rows, options,
                                     state_->began);
}

}  // namespace kernelcast::detail
