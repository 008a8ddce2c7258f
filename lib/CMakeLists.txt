add_library(equigrad SHARED
    base/array.c
    base/elimination.c
    base/error.c
    base/hash_index.c
    base/lock.c
    base/shape.c
    base/text.c
    base/version.c
    batch/batch.c
    batch/classify.c
    batch/emit.c
    batch/gradients.c
    batch/loops.c
    batch/schedule.c
    batch/stack.c
    batch/walk.c
    check/claims.c
    check/devices.c
    check/gradients.c
    check/guard.c
    check/judge.c
    check/mirror.c
    check/model.c
    check/options.c
    check/product_bound.c
    check/reach.c
    check/report.c
    check/search.c
    check/slack.c
    check/study.c
    check/watch.c
    device/buffer.c
    device/device.c
    device/packed.c
    device/probe.c
    device/profile.c
    device/registry.c
    device/spec.c
    device/strip_queue.c
    device/transfer.c
    graph/differentiate.c
    graph/expr.c
    graph/graph.c
    graph/indices.c
    graph/print.c
    graph/revert.c
    graph/tables.c
    graph/views.c
    io/checkpoint.c
    io/contents.c
    io/convert.c
    io/draft.c
    io/dtypes.c
    io/dynet.c
    io/file.c
    io/json.c
    io/numbers.c
    io/quote.c
    io/safetensors.c
    io/source.c
    io/text_values.c
    io/weights.c
    io/words.c
    nn/attention.c
    nn/embedding.c
    nn/gru.c
    nn/init.c
    nn/intake.c
    nn/layer.c
    nn/layer_norm.c
    nn/linear.c
    nn/lstm.c
    nn/methods.c
    nn/model.c
    nn/rnn.c
    nn/simple_rnn.c
    nn/trainer.c
    nn/tree_lstm.c
    nn/update.c
    ops/accumulate.c
    ops/activations.c
    ops/compose.c
    ops/concat.c
    ops/constants.c
    ops/constrained_softmax.c
    ops/contractions.c
    ops/convolution.c
    ops/cumsum.c
    ops/derivatives.c
    ops/elementwise.c
    ops/extremes.c
    ops/gather.c
    ops/indices.c
    ops/input.c
    ops/inverse.c
    ops/labels.c
    ops/layout.c
    ops/lists.c
    ops/losses.c
    ops/lstm.c
    ops/moments.c
    ops/norms.c
    ops/product.c
    ops/random.c
    ops/rule.c
    ops/selection.c
    ops/sequences.c
    ops/softmax.c
    ops/sparsemax.c
    ops/sum.c
    ops/windows.c
    parameter/backward.c
    parameter/dense_gradient.c
    parameter/gradients.c
    parameter/lookups.c
    parameter/parameter.c
    parameter/sparse_gradient.c
    parameter/use.c
    plan/compute.c
    plan/evaluate.c
    plan/fuse.c
    plan/lower_lines.c
    plan/lower_map.c
    plan/lower_move.c
    plan/lower_product.c
    plan/pass.c
    plan/product_loops.c
    plan/read.c
    plan/submit_product.c
    plan/tiny.c
    plan/transposes.c)
add_library(equigrad::equigrad ALIAS equigrad)
equigrad_target(equigrad)
set_target_properties(equigrad PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(equigrad
    PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
    PRIVATE .)
target_link_libraries(equigrad PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

# Gradient rules call the public ops, and should not go through the dynamic linker to do so.
target_compile_options(equigrad PRIVATE -fno-semantic-interposition)
target_link_options(equigrad PRIVATE LINKER:-Bsymbolic-functions)

install(TARGETS equigrad EXPORT equigrad)
install(DIRECTORY include/equigrad TYPE INCLUDE PATTERN mpi.h EXCLUDE)
