<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libequigrad.so.0'>
  <elf-function-symbols>
    <elf-symbol name='eg_abs' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_acos' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_acosh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_add' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_add_const' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_add_n' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_affine' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_arange' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_arange_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_argmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_argmax_index' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_asin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_asinh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_atan' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_atanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_attend' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_attend_cached' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_attention_apply' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_average_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_axes_from' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_backward' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_backward_into' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_batch_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_batch_statistics' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_batched' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_binary_log_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_bit_cast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_bitwise_and' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_bitwise_not' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_bitwise_or' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_bitwise_xor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_broadcast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_cast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_ceil' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_check_device' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_check_gradients' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_check_model' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_circ_conv' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_circ_corr' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_concat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_const_sub' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_constant' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_constant_integer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_constrained_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_contract3d_1d' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_contract3d_1d_1d' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_conv' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_conv2d' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_conv_transpose' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_convert' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_cos' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_cosh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_count_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_cross_entropy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_cross_entropy_ignoring' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_cube' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_cumprod' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_cumsum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_default_gradients' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_depends_on' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_dequantize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_det' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_detach' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_blas' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_counter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_list' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_native' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_open_inexact' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_probe' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_run_after' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_run_before' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_set_blas' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_trim' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_type' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_device_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_div' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_div_const' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_dot' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_dropout' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_elu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_erf' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_eval' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_every_axis' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_exp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_expm1' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_expr_status' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_expr_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_convert' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_find' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_find_note' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_format' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_note_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_read_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_read_integers' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_file_tensor_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_filter1d_narrow' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_fit_quantization' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_floor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_fmod' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_fold_rows' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gelu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gelu_tanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gradients_add_rows' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gradients_assign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gradients_clear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gradients_form' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gradients_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gradients_merge' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gradients_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_gradients_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_autobatch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_bind' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_check_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_checkpoint' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_clear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_collect' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_dot' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_materialize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_revert' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_set_autobatch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_graph_watch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_greater' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_greater_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_group_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_hinge' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_huber_distance' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_hypot' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_index' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_init_constant' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_init_file' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_init_glorot' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_init_identity' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_init_normal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_init_orthogonal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_init_uniform' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_init_values' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_input' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_input_double' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_input_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_input_typed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_input_view' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_instance_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_integer_conv' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_integer_matmul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_integer_product' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_inverse' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_keep' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_kept_axes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_kmax_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_kmh_ngram' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_kv_cache_branch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_kv_cache_cut' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_kv_cache_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_kv_cache_length' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_kv_cache_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_l1_distance' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_l2_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_last_error' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_last_report' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_layer_apply' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_layer_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_less' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_less_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_lgamma' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_log' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_log1p' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_log_sigmoid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_log_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_logdet' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_logsumexp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_logsumexp_n' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_lookup' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_lstm_cell' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_lstm_fused_cell' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_lstm_fused_output' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_lstm_gates' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_lstm_output' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_matmul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_max' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_max_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_max_pool2d' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_max_pool_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_maximum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_maximum_n' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mean' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mean_n' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_min' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_minimum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_attention' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_embedding' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_gru' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_layer_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_linear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_lstm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_simple_rnn' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_table' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_add_tree_lstm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_device' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_element_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_find' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_find_nested' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_freeze' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_hash' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_nest' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_of_file' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_parameter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_parameter_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_save_with_integers' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_save_with_notes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_set_position' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_share' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_model_status' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_moment' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mul_const' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_neg' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_noise' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_not_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_numerics_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_one_hot' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_pad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_pairwise_rank_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_assign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_clear_gradient' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_clone' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_convert' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_freeze' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_is_frozen' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_is_table' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_of_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_shape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_type' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_write' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_parameter_write_entry' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_pick' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_cache' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_graph' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_input' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_input_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_input_typed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_random' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_read_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_read_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_record' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_record_training' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_run' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_set_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_set_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_plan_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_poisson_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_pow' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_prod' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_quantize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_random_bernoulli' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_random_gumbel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_random_normal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_random_uniform' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_read_double' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_read_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_read_many' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_read_typed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_recompute' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_relu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_remainder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_reshape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_resize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_restricted_log_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_rms_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_rnn_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_rotary' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_rotary_frequencies' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_rotary_table' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_round' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_round_even' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sample' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_scale_gradient' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_scaled_integer_matmul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_scatter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_scatter_slices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_selu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_set_last_error' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_shape_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_shape_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_shape_from' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_shape_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_shape_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_shift_left' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_shift_right' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sigmoid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_silu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sinh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_slice' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_softsign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sparse' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sparsemax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sparsemax_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sqrt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_square' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_squared_distance' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_squared_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_stack' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_std' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_stop_gradient' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sub' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_sum_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_take' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_take_along' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tan' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_device' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_memory' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_of_file' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_of_parameter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_read_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_read_typed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_retain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_shape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_type' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tensor_wrap' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_to_float' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_top_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_load_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_method' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_model' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_restart' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_set_note' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_set_piecewise' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_steps' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_update' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_update_from' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_use_average' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_trainer_uses_average' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_transpose' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_tree_lstm_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_type_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_type_is_integer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_type_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_type_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_use' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_use_gradient' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_use_gradient_rows' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_use_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_vjp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_weight_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_where' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_with_gradient' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_with_owned_gradient' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='attention_kernels.c' language='LANG_C11'>
    <class-decl name='attention_kernels' size-in-bits='256' is-struct='yes' visibility='default' id='27907340'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='attend' type-id='3f403a75' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='record_blocks' type-id='705ed315' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='join_records' type-id='d1133a97' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='find_gradients' type-id='443e7b7a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gradient_part' size-in-bits='320' is-struct='yes' visibility='default' id='b83fa08f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='head' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='first_row' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='end_row' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='first_key' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='end_key' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='27907340' const='yes' id='ee3c9167'/>
    <qualified-type-def type-id='85dfdfea' const='yes' id='69b234b5'/>
    <pointer-type-def type-id='69b234b5' size-in-bits='64' id='0288d64d'/>
    <pointer-type-def type-id='ca7da800' size-in-bits='64' id='443e7b7a'/>
    <pointer-type-def type-id='8e7a1c8b' size-in-bits='64' id='d1133a97'/>
    <pointer-type-def type-id='934a3129' size-in-bits='64' id='705ed315'/>
    <pointer-type-def type-id='58182821' size-in-bits='64' id='3f403a75'/>
    <var-decl name='avx2_attention' type-id='ee3c9167' visibility='default'/>
    <var-decl name='avx512_attention' type-id='ee3c9167' visibility='default'/>
    <var-decl name='portable_attention' type-id='ee3c9167' visibility='default'/>
    <class-decl name='command' is-struct='yes' visibility='default' is-declaration-only='yes' id='85dfdfea'/>
    <function-type size-in-bits='64' id='ca7da800'>
      <parameter type-id='0288d64d'/>
      <parameter type-id='b83fa08f'/>
      <parameter type-id='361f7a7d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='8e7a1c8b'>
      <parameter type-id='0288d64d'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='934a3129'>
      <parameter type-id='0288d64d'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='361f7a7d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='58182821'>
      <parameter type-id='0288d64d'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='361f7a7d'/>
      <parameter type-id='361f7a7d'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='byte_kernels.c' language='LANG_C11'>
    <qualified-type-def type-id='f377247a' const='yes' id='08bb57c3'/>
    <class-decl name='byte_kernels' is-struct='yes' visibility='default' is-declaration-only='yes' id='f377247a'/>
    <var-decl name='avx2_bytes' type-id='08bb57c3' visibility='default'/>
    <var-decl name='avx2_vnni_bytes' type-id='08bb57c3' visibility='default'/>
    <var-decl name='avx512_vnni_bytes' type-id='08bb57c3' visibility='default'/>
    <var-decl name='portable_bytes' type-id='08bb57c3' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='cpu.c' language='LANG_C11'>
    <qualified-type-def type-id='5a10b027' const='yes' id='4cdd5be4'/>
    <class-decl name='backend' is-struct='yes' visibility='default' is-declaration-only='yes' id='5a10b027'/>
    <var-decl name='cpu_backend' type-id='4cdd5be4' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='integer_kernels.c' language='LANG_C11'>
    <qualified-type-def type-id='16997494' const='yes' id='cc27b303'/>
    <class-decl name='integer_kernels' is-struct='yes' visibility='default' is-declaration-only='yes' id='16997494'/>
    <var-decl name='avx2_integers' type-id='cc27b303' visibility='default'/>
    <var-decl name='avx2_vnni_integers' type-id='cc27b303' visibility='default'/>
    <var-decl name='portable_integers' type-id='cc27b303' visibility='default'/>
    <var-decl name='avx512_vnni_integers' type-id='cc27b303' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='kernels.c' language='LANG_C11'>
    <qualified-type-def type-id='c873d190' const='yes' id='6b73a523'/>
    <class-decl name='cpu_kernels' is-struct='yes' visibility='default' is-declaration-only='yes' id='c873d190'/>
    <var-decl name='avx2_kernels' type-id='6b73a523' visibility='default'/>
    <var-decl name='avx512_kernels' type-id='6b73a523' visibility='default'/>
    <var-decl name='portable_kernels' type-id='6b73a523' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='product_kernels.c' language='LANG_C11'>
    <qualified-type-def type-id='ba9c7d25' const='yes' id='7ef7f6ee'/>
    <class-decl name='product_kernels' is-struct='yes' visibility='default' is-declaration-only='yes' id='ba9c7d25'/>
    <var-decl name='avx2_products' type-id='7ef7f6ee' visibility='default'/>
    <var-decl name='avx512_products' type-id='7ef7f6ee' visibility='default'/>
    <var-decl name='portable_products' type-id='7ef7f6ee' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='stored_kernels.c' language='LANG_C11'>
    <qualified-type-def type-id='d0c0faa3' const='yes' id='a3d45146'/>
    <class-decl name='stored_kernels' is-struct='yes' visibility='default' is-declaration-only='yes' id='d0c0faa3'/>
    <var-decl name='avx2_stored' type-id='a3d45146' visibility='default'/>
    <var-decl name='avx512_stored' type-id='a3d45146' visibility='default'/>
    <var-decl name='portable_stored' type-id='a3d45146' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='reference.c' language='LANG_C11'>
    <var-decl name='reference_backend' type-id='4cdd5be4' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='differentiate.c' language='LANG_C11'>
    <class-decl name='eg_expr' size-in-bits='128' is-struct='yes' visibility='default' id='31727881'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node_' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='stamp_' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='eg_expr' type-id='31727881' id='36d390e2'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <function-decl name='eg_vjp' mangled-name='eg_vjp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_vjp'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_grad' mangled-name='eg_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_grad'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='error.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <type-decl name='variadic parameter type' id='2c1145c5'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='eg_last_error' mangled-name='eg_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_last_error'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='eg_set_last_error' mangled-name='eg_set_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_set_last_error'>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='shape.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='2048' id='d1617432'>
      <subrange length='256' type-id='f0981eec' id='36e5b9fa'/>
    </array-type-def>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='512' id='e9d3a943'>
      <subrange length='8' type-id='f0981eec' id='56e0c0b1'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='95e97e5e' size-in-bits='288' id='e415235d'>
      <subrange length='9' type-id='f0981eec' id='12e4273c'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='eg_axes' size-in-bits='320' is-struct='yes' visibility='default' id='cfc9bc9f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='list' type-id='e415235d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_shape' size-in-bits='640' is-struct='yes' visibility='default' id='af0b6653'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='batch' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='sizes' type-id='e9d3a943' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_short_text' size-in-bits='2048' is-struct='yes' visibility='default' id='87027076'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='chars' type-id='d1617432' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='eg_axes' type-id='cfc9bc9f' id='a9c8f52c'/>
    <typedef-decl name='eg_shape' type-id='af0b6653' id='9fc455f2'/>
    <typedef-decl name='eg_short_text' type-id='87027076' id='55a36049'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <qualified-type-def type-id='95e97e5e' const='yes' id='2448a865'/>
    <pointer-type-def type-id='2448a865' size-in-bits='64' id='6d60f45d'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <function-decl name='eg_shape_from' mangled-name='eg_shape_from' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_shape_from'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='505bed1a'/>
      <return type-id='9fc455f2'/>
    </function-decl>
    <function-decl name='eg_batched' mangled-name='eg_batched' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_batched'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='9da381c4'/>
      <return type-id='9fc455f2'/>
    </function-decl>
    <function-decl name='eg_shape_count' mangled-name='eg_shape_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_shape_count'>
      <parameter type-id='9fc455f2'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='eg_shape_equal' mangled-name='eg_shape_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_shape_equal'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='9fc455f2'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='eg_axes_from' mangled-name='eg_axes_from' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_axes_from'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='6d60f45d'/>
      <return type-id='a9c8f52c'/>
    </function-decl>
    <function-decl name='eg_every_axis' mangled-name='eg_every_axis' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_every_axis'>
      <parameter type-id='c894953d'/>
      <return type-id='a9c8f52c'/>
    </function-decl>
    <function-decl name='eg_kept_axes' mangled-name='eg_kept_axes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_kept_axes'>
      <parameter type-id='a9c8f52c'/>
      <return type-id='a9c8f52c'/>
    </function-decl>
    <function-decl name='eg_shape_text' mangled-name='eg_shape_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_shape_text'>
      <parameter type-id='9fc455f2'/>
      <return type-id='55a36049'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='types.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='1f28ca44' id='fda69521'>
      <subrange length='16' type-id='f0981eec' id='848d0938'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='1f28ca44' size-in-bits='infinite' id='294b4cb0'>
      <subrange length='infinite' id='031f2035'/>
    </array-type-def>
    <qualified-type-def type-id='32aff813' const='yes' id='1f28ca44'/>
    <class-decl name='type_traits' is-struct='yes' visibility='default' is-declaration-only='yes' id='32aff813'/>
    <var-decl name='type_traits' type-id='294b4cb0' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='version.c' language='LANG_C11'>
    <function-decl name='eg_version' mangled-name='eg_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_version'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='eg_numerics_version' mangled-name='eg_numerics_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_numerics_version'>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='devices.c' language='LANG_C11'>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='eg_status' id='37bb2f5f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_OK' value='0'/>
      <enumerator name='EG_INVALID_ARGUMENT' value='1'/>
      <enumerator name='EG_STALE' value='2'/>
      <enumerator name='EG_OUT_OF_MEMORY' value='3'/>
      <enumerator name='EG_UNAVAILABLE' value='4'/>
      <enumerator name='EG_DEVICE_FAILED' value='5'/>
      <enumerator name='EG_CHECK_FAILED' value='6'/>
      <enumerator name='EG_NOT_FINITE' value='7'/>
      <enumerator name='EG_FILE_FAILED' value='8'/>
      <enumerator name='EG_BAD_FILE' value='9'/>
      <enumerator name='EG_MPI_FAILED' value='10'/>
      <enumerator name='EG_INTERRUPTED' value='11'/>
    </enum-decl>
    <class-decl name='eg_check_options' size-in-bits='320' is-struct='yes' visibility='default' id='748eac8f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='backends' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='exact' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='tolerance' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='eg_check_options' type-id='748eac8f' id='7e24b5aa'/>
    <typedef-decl name='eg_status' type-id='37bb2f5f' id='4d549603'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <qualified-type-def type-id='7e24b5aa' const='yes' id='5051d49a'/>
    <pointer-type-def type-id='5051d49a' size-in-bits='64' id='20d1d110'/>
    <qualified-type-def type-id='36d390e2' const='yes' id='b0ecda12'/>
    <pointer-type-def type-id='b0ecda12' size-in-bits='64' id='bcdb8628'/>
    <function-decl name='eg_check_device' mangled-name='eg_check_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_check_device'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='20d1d110'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='gradcheck.c' language='LANG_C11'>
    <function-decl name='eg_check_gradients' mangled-name='eg_check_gradients' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_check_gradients'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='20d1d110'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='model.c' language='LANG_C11'>
    <typedef-decl name='eg_loss_builder' type-id='fc130eb2' id='6c8bc47a'/>
    <pointer-type-def type-id='6c8bc47a' size-in-bits='64' id='1422184d'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <function-decl name='eg_check_model' mangled-name='eg_check_model' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_check_model'>
      <parameter type-id='1422184d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='20d1d110'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-type size-in-bits='64' id='fc130eb2'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='36d390e2'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='open.c' language='LANG_C11'>
    <function-decl name='eg_device_open' mangled-name='eg_device_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_open'>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_device_open_inexact' mangled-name='eg_device_open_inexact' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_open_inexact'>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='probe.c' language='LANG_C11'>
    <pointer-type-def type-id='80f4b756' size-in-bits='64' id='7d3cd834'/>
    <function-decl name='eg_device_probe' mangled-name='eg_device_probe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_probe'>
      <parameter type-id='7d3cd834'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='command_table.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='12543e9e' id='9645526c'>
      <subrange length='42' type-id='f0981eec' id='cb7c937f'/>
    </array-type-def>
    <qualified-type-def type-id='7097d4d7' const='yes' id='12543e9e'/>
    <class-decl name='command_type' is-struct='yes' visibility='default' is-declaration-only='yes' id='7097d4d7'/>
    <var-decl name='command_types' type-id='9645526c' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='device.c' language='LANG_C11'>
    <enum-decl name='eg_blas' id='97aaa927'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_BLAS_EXACT' value='0'/>
      <enumerator name='EG_BLAS_VENDOR' value='1'/>
    </enum-decl>
    <enum-decl name='eg_counter' id='63408633'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_COMMANDS' value='0'/>
      <enumerator name='EG_ALLOCATIONS' value='1'/>
      <enumerator name='EG_COMPILATIONS' value='2'/>
      <enumerator name='EG_BYTES_HELD' value='3'/>
      <enumerator name='EG_VENDOR_PRODUCTS' value='4'/>
      <enumerator name='EG_BATCHING_FALLBACKS' value='5'/>
      <enumerator name='EG_LAUNCHES' value='6'/>
      <enumerator name='EG_TRANSFERS' value='7'/>
      <enumerator name='EG_WAITS' value='8'/>
    </enum-decl>
    <enum-decl name='eg_type' id='523807fd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_NO_TYPE' value='0'/>
      <enumerator name='EG_FLOAT32' value='1'/>
      <enumerator name='EG_FLOAT64' value='2'/>
      <enumerator name='EG_INT32' value='3'/>
      <enumerator name='EG_BFLOAT16' value='4'/>
      <enumerator name='EG_FLOAT16' value='5'/>
      <enumerator name='EG_Q8' value='6'/>
      <enumerator name='EG_Q4' value='7'/>
      <enumerator name='EG_BOOL' value='8'/>
      <enumerator name='EG_INT8' value='9'/>
      <enumerator name='EG_UINT8' value='10'/>
      <enumerator name='EG_INT16' value='11'/>
      <enumerator name='EG_UINT16' value='12'/>
      <enumerator name='EG_UINT32' value='13'/>
      <enumerator name='EG_INT64' value='14'/>
      <enumerator name='EG_UINT64' value='15'/>
    </enum-decl>
    <typedef-decl name='eg_blas' type-id='97aaa927' id='a4a87fbb'/>
    <typedef-decl name='eg_counter' type-id='63408633' id='034a088f'/>
    <typedef-decl name='eg_type' type-id='523807fd' id='c2d2f909'/>
    <function-decl name='eg_device_trim' mangled-name='eg_device_trim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_trim'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_device_close' mangled-name='eg_device_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_close'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_device_name' mangled-name='eg_device_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_name'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='eg_device_type' mangled-name='eg_device_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_type'>
      <return type-id='c2d2f909'/>
    </function-decl>
    <function-decl name='eg_device_set_blas' mangled-name='eg_device_set_blas' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_set_blas'>
      <parameter type-id='a4a87fbb'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_device_blas' mangled-name='eg_device_blas' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_blas'>
      <return type-id='a4a87fbb'/>
    </function-decl>
    <function-decl name='eg_device_wait' mangled-name='eg_device_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_wait'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_device_counter' mangled-name='eg_device_counter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_counter'>
      <parameter type-id='034a088f'/>
      <return type-id='9c313c2d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='finding.c' language='LANG_C11'>
    <enum-decl name='eg_finding' id='e94b6a96'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_NO_FINDING' value='0'/>
      <enumerator name='EG_WRONG_GRADIENT' value='1'/>
      <enumerator name='EG_DEVICES_DIFFER' value='2'/>
      <enumerator name='EG_NAN_PRODUCED' value='3'/>
      <enumerator name='EG_UNWRITTEN_OUTPUT' value='4'/>
      <enumerator name='EG_WRITE_PAST_END' value='5'/>
      <enumerator name='EG_NOTHING_CHECKED' value='6'/>
      <enumerator name='EG_GRADIENT_NOT_FINITE' value='7'/>
      <enumerator name='EG_DEVICE_INEXACT' value='8'/>
    </enum-decl>
    <class-decl name='eg_report' size-in-bits='1280' is-struct='yes' visibility='default' id='793309f4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='finding' type-id='a339c662' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='op' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='gradient_of' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='element' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='input' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='got' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='want' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='ulp' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='variable' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='variable_element' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='elements_checked' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='elements_unresolved' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='rules_checked' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='rules_trusted' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='inputs_skipped' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='devices_compared' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='nodes_compared' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='devices_inexact' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_finding' type-id='e94b6a96' id='a339c662'/>
    <typedef-decl name='eg_report' type-id='793309f4' id='f9dc898f'/>
    <qualified-type-def type-id='f9dc898f' const='yes' id='b1ebc25f'/>
    <pointer-type-def type-id='b1ebc25f' size-in-bits='64' id='8b231e2f'/>
    <function-decl name='eg_last_report' mangled-name='eg_last_report' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_last_report'>
      <return type-id='8b231e2f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='registry.c' language='LANG_C11'>
    <class-decl name='eg_device_info' size-in-bits='192' is-struct='yes' visibility='default' id='c74662d5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='spec' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='problem' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_device_info' type-id='c74662d5' id='59e0920c'/>
    <qualified-type-def type-id='59e0920c' const='yes' id='cd5b1d7c'/>
    <pointer-type-def type-id='cd5b1d7c' size-in-bits='64' id='9c6f2e62'/>
    <pointer-type-def type-id='7fdad817' size-in-bits='64' id='b6aae10b'/>
    <function-decl name='eg_device_list' mangled-name='eg_device_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_list'>
      <parameter type-id='b6aae10b'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-type size-in-bits='64' id='7fdad817'>
      <parameter type-id='9c6f2e62'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='sharing.c' language='LANG_C11'>
    <enum-decl name='eg_memory_kind' id='1dd76d39'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_HOST_MEMORY' value='0'/>
      <enumerator name='EG_OPENCL_MEMORY' value='1'/>
      <enumerator name='EG_CUDA_MEMORY' value='2'/>
    </enum-decl>
    <class-decl name='eg_native' size-in-bits='320' is-struct='yes' visibility='default' id='3fbe38d1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='b7a05855' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='queue' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='device' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='ordinal' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_memory_kind' type-id='1dd76d39' id='b7a05855'/>
    <typedef-decl name='eg_native' type-id='3fbe38d1' id='2043b9e6'/>
    <qualified-type-def type-id='2043b9e6' const='yes' id='38a15ef6'/>
    <pointer-type-def type-id='38a15ef6' size-in-bits='64' id='02085454'/>
    <function-decl name='eg_device_native' mangled-name='eg_device_native' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_native'>
      <return type-id='02085454'/>
    </function-decl>
    <function-decl name='eg_device_run_after' mangled-name='eg_device_run_after' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_run_after'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_device_run_before' mangled-name='eg_device_run_before' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_device_run_before'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dependence.c' language='LANG_C11'>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <function-decl name='eg_depends_on' mangled-name='eg_depends_on' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_depends_on'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='d8e6b335'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='expr.c' language='LANG_C11'>
    <function-decl name='eg_expr_status' mangled-name='eg_expr_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_expr_status'>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_shape_of' mangled-name='eg_shape_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_shape_of'>
      <parameter type-id='36d390e2'/>
      <return type-id='9fc455f2'/>
    </function-decl>
    <function-decl name='eg_count_of' mangled-name='eg_count_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_count_of'>
      <parameter type-id='36d390e2'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='eg_type_of' mangled-name='eg_type_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_type_of'>
      <parameter type-id='36d390e2'/>
      <return type-id='c2d2f909'/>
    </function-decl>
    <function-decl name='eg_graph_of' mangled-name='eg_graph_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_of'>
      <parameter type-id='36d390e2'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='graph.c' language='LANG_C11'>
    <function-decl name='eg_graph_size' mangled-name='eg_graph_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_size'>
      <return type-id='b59d7dce'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lifecycle.c' language='LANG_C11'>
    <class-decl name='eg_binding_options' size-in-bits='256' is-struct='yes' visibility='default' id='9985b422'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='is_shared' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='is_interrupted' type-id='0bec2760' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_binding_options' type-id='9985b422' id='40123ddf'/>
    <pointer-type-def type-id='9b3b543e' size-in-bits='64' id='0bec2760'/>
    <qualified-type-def type-id='40123ddf' const='yes' id='d51c314f'/>
    <pointer-type-def type-id='d51c314f' size-in-bits='64' id='e061c1ff'/>
    <function-decl name='eg_graph_new' mangled-name='eg_graph_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_new'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_graph_bind' mangled-name='eg_graph_bind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_bind'>
      <parameter type-id='e061c1ff'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_graph_clear' mangled-name='eg_graph_clear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_clear'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_graph_free' mangled-name='eg_graph_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='9b3b543e'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='modes.c' language='LANG_C11'>
    <enum-decl name='eg_autobatch' id='e2e9eed2'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_AUTOBATCH_OFF' value='0'/>
      <enumerator name='EG_AUTOBATCH_ON' value='1'/>
      <enumerator name='EG_AUTOBATCH_ALWAYS' value='2'/>
    </enum-decl>
    <typedef-decl name='eg_autobatch' type-id='e2e9eed2' id='33add596'/>
    <function-decl name='eg_graph_watch' mangled-name='eg_graph_watch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_watch'>
      <parameter type-id='f0981eeb'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_graph_set_autobatch' mangled-name='eg_graph_set_autobatch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_set_autobatch'>
      <parameter type-id='33add596'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_graph_autobatch' mangled-name='eg_graph_autobatch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_autobatch'>
      <return type-id='33add596'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='print.c' language='LANG_C11'>
    <function-decl name='eg_expr_text' mangled-name='eg_expr_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_expr_text'>
      <parameter type-id='36d390e2'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='eg_graph_text' mangled-name='eg_graph_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_text'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='eg_graph_dot' mangled-name='eg_graph_dot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_dot'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='revert.c' language='LANG_C11'>
    <class-decl name='eg_mark' size-in-bits='128' is-struct='yes' visibility='default' id='04af97e7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='last_' type-id='36d390e2' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_mark' type-id='04af97e7' id='ed34c654'/>
    <function-decl name='eg_graph_checkpoint' mangled-name='eg_graph_checkpoint' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_checkpoint'>
      <return type-id='ed34c654'/>
    </function-decl>
    <function-decl name='eg_graph_revert' mangled-name='eg_graph_revert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_revert'>
      <parameter type-id='ed34c654'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='checkpoint.c' language='LANG_C11'>
    <class-decl name='eg_random' size-in-bits='192' is-struct='yes' visibility='default' id='e127a3d1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stream' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='counter' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_random' type-id='e127a3d1' id='82044b3e'/>
    <qualified-type-def type-id='82044b3e' const='yes' id='3e9fc96e'/>
    <pointer-type-def type-id='3e9fc96e' size-in-bits='64' id='d989d60c'/>
    <function-decl name='eg_trainer_save' mangled-name='eg_trainer_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_save'>
      <parameter type-id='d989d60c'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='convert.c' language='LANG_C11'>
    <function-decl name='eg_file_convert' mangled-name='eg_file_convert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_convert'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='file.c' language='LANG_C11'>
    <class-decl name='eg_file_note' size-in-bits='128' is-struct='yes' visibility='default' id='81323df5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_file_tensor' size-in-bits='896' is-struct='yes' visibility='default' id='36ebcd9c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='9fc455f2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='is_table' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='840'>
        <var-decl name='is_state' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='864'>
        <var-decl name='loads_as' type-id='c2d2f909' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_file_note' type-id='81323df5' id='eb338804'/>
    <typedef-decl name='eg_file_tensor' type-id='36ebcd9c' id='41fb6151'/>
    <qualified-type-def type-id='eb338804' const='yes' id='e4306cb4'/>
    <pointer-type-def type-id='e4306cb4' size-in-bits='64' id='d63afcba'/>
    <qualified-type-def type-id='41fb6151' const='yes' id='ab6ba401'/>
    <pointer-type-def type-id='ab6ba401' size-in-bits='64' id='05736fb1'/>
    <function-decl name='eg_file_format' mangled-name='eg_file_format' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_format'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='eg_file_tensor_at' mangled-name='eg_file_tensor_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_tensor_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='05736fb1'/>
    </function-decl>
    <function-decl name='eg_file_note_at' mangled-name='eg_file_note_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_note_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='d63afcba'/>
    </function-decl>
    <function-decl name='eg_file_find' mangled-name='eg_file_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_find'>
      <parameter type-id='80f4b756'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='eg_file_find_note' mangled-name='eg_file_find_note' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_find_note'>
      <parameter type-id='80f4b756'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='of_file.c' language='LANG_C11'>
    <class-decl name='eg_model_file_options' size-in-bits='320' is-struct='yes' visibility='default' id='1fb0a033'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='c2d2f909' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='maps' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='168'>
        <var-decl name='skips_checksums' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='choose' type-id='f6e483a7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_weight_choice' size-in-bits='64' is-struct='yes' visibility='default' id='64e2f7c0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='type' type-id='c2d2f909' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='is_table' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='40'>
        <var-decl name='is_left_out' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_model_file_options' type-id='1fb0a033' id='63046a00'/>
    <typedef-decl name='eg_weight_choice' type-id='64e2f7c0' id='8d5ac4dd'/>
    <qualified-type-def type-id='63046a00' const='yes' id='53ac72f0'/>
    <pointer-type-def type-id='53ac72f0' size-in-bits='64' id='9278cd2e'/>
    <pointer-type-def type-id='8d5ac4dd' size-in-bits='64' id='e8b5b086'/>
    <pointer-type-def type-id='d20e06bb' size-in-bits='64' id='f6e483a7'/>
    <function-decl name='eg_model_of_file' mangled-name='eg_model_of_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_of_file'>
      <parameter type-id='9278cd2e'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_tensor_of_file' mangled-name='eg_tensor_of_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_of_file'>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-type size-in-bits='64' id='d20e06bb'>
      <parameter type-id='05736fb1'/>
      <parameter type-id='e8b5b086'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='open.c' language='LANG_C11'>
    <function-decl name='eg_file_open' mangled-name='eg_file_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_open'>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_file_close' mangled-name='eg_file_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_close'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='resume.c' language='LANG_C11'>
    <pointer-type-def type-id='82044b3e' size-in-bits='64' id='c74cc749'/>
    <function-decl name='eg_trainer_load' mangled-name='eg_trainer_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_load'>
      <parameter type-id='c74cc749'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_trainer_load_bytes' mangled-name='eg_trainer_load_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_load_bytes'>
      <parameter type-id='c74cc749'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='save.c' language='LANG_C11'>
    <class-decl name='eg_file_integers' size-in-bits='832' is-struct='yes' visibility='default' id='471bdf5a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='c2d2f909' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='9fc455f2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='elements' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_file_integers' type-id='471bdf5a' id='6909d0b3'/>
    <qualified-type-def type-id='6909d0b3' const='yes' id='0a0ba9e3'/>
    <pointer-type-def type-id='0a0ba9e3' size-in-bits='64' id='995c476b'/>
    <function-decl name='eg_model_save' mangled-name='eg_model_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_save'>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_model_save_with_notes' mangled-name='eg_model_save_with_notes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_save_with_notes'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d63afcba'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_model_save_with_integers' mangled-name='eg_model_save_with_integers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_save_with_integers'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d63afcba'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='995c476b'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensor_data.c' language='LANG_C11'>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <pointer-type-def type-id='a6c45d85' size-in-bits='64' id='361f7a7d'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <function-decl name='eg_file_read' mangled-name='eg_file_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_read'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='361f7a7d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_file_read_indices' mangled-name='eg_file_read_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_read_indices'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4aafb922'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_file_read_integers' mangled-name='eg_file_read_integers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_file_read_integers'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='weights.c' language='LANG_C11'>
    <enum-decl name='eg_matching' id='a8fe11ea'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_BY_NAME' value='0'/>
      <enumerator name='EG_BY_POSITION' value='1'/>
      <enumerator name='EG_BY_NAME_SUBSET' value='2'/>
    </enum-decl>
    <typedef-decl name='eg_matching' type-id='a8fe11ea' id='90e4af06'/>
    <function-decl name='eg_model_load' mangled-name='eg_model_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_load'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='90e4af06'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='attention.c' language='LANG_C11'>
    <class-decl name='eg_attention_options' size-in-bits='192' is-struct='yes' visibility='default' id='df34ca89'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dropout' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='causal' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='104'>
        <var-decl name='no_bias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='memory_width' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_attention_options' type-id='df34ca89' id='9dc4cc70'/>
    <qualified-type-def type-id='9dc4cc70' const='yes' id='e7729200'/>
    <pointer-type-def type-id='e7729200' size-in-bits='64' id='835c181e'/>
    <function-decl name='eg_model_add_attention' mangled-name='eg_model_add_attention' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_attention'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='835c181e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_attention_apply' mangled-name='eg_attention_apply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_attention_apply'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='embedding.c' language='LANG_C11'>
    <class-decl name='eg_init' size-in-bits='192' is-struct='yes' visibility='default' id='87456acc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind_' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='first_' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='second_' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='source_' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_layer_options' size-in-bits='192' is-struct='yes' visibility='default' id='d6b7be32'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='no_bias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='epsilon' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='init' type-id='9e1ba0df' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_init' type-id='87456acc' id='6766107f'/>
    <typedef-decl name='eg_layer_options' type-id='d6b7be32' id='98c2907b'/>
    <qualified-type-def type-id='6766107f' const='yes' id='4459a32f'/>
    <pointer-type-def type-id='4459a32f' size-in-bits='64' id='9e1ba0df'/>
    <qualified-type-def type-id='98c2907b' const='yes' id='03476beb'/>
    <pointer-type-def type-id='03476beb' size-in-bits='64' id='ea6ea0d3'/>
    <function-decl name='eg_model_add_embedding' mangled-name='eg_model_add_embedding' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_embedding'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ea6ea0d3'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='gru.c' language='LANG_C11'>
    <class-decl name='eg_rnn_options' size-in-bits='256' is-struct='yes' visibility='default' id='cbab04e5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='layers' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='dropout' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='state_dropout' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='coupled' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='168'>
        <var-decl name='layer_norm' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='forget_bias' type-id='bc47ccdc' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_rnn_options' type-id='cbab04e5' id='5732ffa4'/>
    <qualified-type-def type-id='5732ffa4' const='yes' id='3874f6b4'/>
    <pointer-type-def type-id='3874f6b4' size-in-bits='64' id='7e203aba'/>
    <qualified-type-def type-id='a6c45d85' const='yes' id='73f3791e'/>
    <pointer-type-def type-id='73f3791e' size-in-bits='64' id='bc47ccdc'/>
    <function-decl name='eg_model_add_gru' mangled-name='eg_model_add_gru' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_gru'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7e203aba'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='init.c' language='LANG_C11'>
    <function-decl name='eg_init_glorot' mangled-name='eg_init_glorot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_init_glorot'>
      <parameter type-id='a6c45d85'/>
      <return type-id='6766107f'/>
    </function-decl>
    <function-decl name='eg_init_normal' mangled-name='eg_init_normal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_init_normal'>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='6766107f'/>
    </function-decl>
    <function-decl name='eg_init_uniform' mangled-name='eg_init_uniform' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_init_uniform'>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='6766107f'/>
    </function-decl>
    <function-decl name='eg_init_constant' mangled-name='eg_init_constant' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_init_constant'>
      <parameter type-id='a6c45d85'/>
      <return type-id='6766107f'/>
    </function-decl>
    <function-decl name='eg_init_identity' mangled-name='eg_init_identity' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_init_identity'>
      <return type-id='6766107f'/>
    </function-decl>
    <function-decl name='eg_init_orthogonal' mangled-name='eg_init_orthogonal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_init_orthogonal'>
      <parameter type-id='a6c45d85'/>
      <return type-id='6766107f'/>
    </function-decl>
    <function-decl name='eg_init_values' mangled-name='eg_init_values' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_init_values'>
      <parameter type-id='bc47ccdc'/>
      <return type-id='6766107f'/>
    </function-decl>
    <function-decl name='eg_init_file' mangled-name='eg_init_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_init_file'>
      <parameter type-id='80f4b756'/>
      <return type-id='6766107f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='layer.c' language='LANG_C11'>
    <function-decl name='eg_layer_apply' mangled-name='eg_layer_apply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_layer_apply'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='layer_norm.c' language='LANG_C11'>
    <function-decl name='eg_model_add_layer_norm' mangled-name='eg_model_add_layer_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_layer_norm'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ea6ea0d3'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='linear.c' language='LANG_C11'>
    <function-decl name='eg_model_add_linear' mangled-name='eg_model_add_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_linear'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ea6ea0d3'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lstm.c' language='LANG_C11'>
    <function-decl name='eg_model_add_lstm' mangled-name='eg_model_add_lstm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_lstm'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7e203aba'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='methods.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='267b0fd5' id='e869347a'>
      <subrange length='10' type-id='f0981eec' id='487da03a'/>
    </array-type-def>
    <qualified-type-def type-id='b4a5c528' const='yes' id='267b0fd5'/>
    <class-decl name='method' is-struct='yes' visibility='default' is-declaration-only='yes' id='b4a5c528'/>
    <var-decl name='methods' type-id='e869347a' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='model.c' language='LANG_C11'>
    <function-decl name='eg_model_device' mangled-name='eg_model_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_device'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_new' mangled-name='eg_model_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_new'>
      <parameter type-id='9c313c2d'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_model_free' mangled-name='eg_model_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_status' mangled-name='eg_model_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_status'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_model_nest' mangled-name='eg_model_nest' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_nest'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_add_tensor' mangled-name='eg_model_add_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_tensor'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_add' mangled-name='eg_model_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='6766107f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_add_table' mangled-name='eg_model_add_table' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_table'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='6766107f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_share' mangled-name='eg_model_share' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_share'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_set_position' mangled-name='eg_model_set_position' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_set_position'>
      <parameter type-id='9c313c2d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_parameter_count' mangled-name='eg_model_parameter_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_parameter_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='eg_model_parameter' mangled-name='eg_model_parameter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_parameter'>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_find' mangled-name='eg_model_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_find'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_find_nested' mangled-name='eg_model_find_nested' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_find_nested'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_model_element_count' mangled-name='eg_model_element_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_element_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='eg_model_freeze' mangled-name='eg_model_freeze' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_freeze'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='model_hash.c' language='LANG_C11'>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <function-decl name='eg_model_hash' mangled-name='eg_model_hash' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_hash'>
      <parameter type-id='5d6479ae'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rnn.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='36d390e2' size-in-bits='1024' id='900c8275'>
      <subrange length='8' type-id='f0981eec' id='56e0c0b1'/>
    </array-type-def>
    <array-type-def dimensions='2' type-id='36d390e2' size-in-bits='4096' id='f0e60de5'>
      <subrange length='8' type-id='f0981eec' id='56e0c0b1'/>
      <subrange length='4' type-id='f0981eec' id='16fe7105'/>
    </array-type-def>
    <class-decl name='eg_rnn_state' size-in-bits='6144' is-struct='yes' visibility='default' id='ad631d36'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='h' type-id='900c8275' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='c' type-id='900c8275' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='private_' type-id='f0e60de5' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_rnn_state' type-id='ad631d36' id='8ad6a1bf'/>
    <pointer-type-def type-id='8ad6a1bf' size-in-bits='64' id='de795cec'/>
    <function-decl name='eg_rnn_step' mangled-name='eg_rnn_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_rnn_step'>
      <parameter type-id='de795cec'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='simple_rnn.c' language='LANG_C11'>
    <function-decl name='eg_model_add_simple_rnn' mangled-name='eg_model_add_simple_rnn' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_simple_rnn'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7e203aba'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='trainer.c' language='LANG_C11'>
    <enum-decl name='eg_method' id='2cf8cc60'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_SGD' value='0'/>
      <enumerator name='EG_CYCLICAL_SGD' value='1'/>
      <enumerator name='EG_MOMENTUM' value='2'/>
      <enumerator name='EG_ADAGRAD' value='3'/>
      <enumerator name='EG_ADADELTA' value='4'/>
      <enumerator name='EG_RMSPROP' value='5'/>
      <enumerator name='EG_ADAM' value='6'/>
      <enumerator name='EG_AMSGRAD' value='7'/>
      <enumerator name='EG_EXPONENTIATED_GRADIENT' value='8'/>
      <enumerator name='EG_ADAMW' value='9'/>
    </enum-decl>
    <typedef-decl name='eg_method' type-id='2cf8cc60' id='a76ef0e4'/>
    <function-decl name='eg_trainer_new' mangled-name='eg_trainer_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_new'>
      <parameter type-id='a76ef0e4'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_trainer_free' mangled-name='eg_trainer_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_trainer_model' mangled-name='eg_trainer_model' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_model'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_trainer_method' mangled-name='eg_trainer_method' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_method'>
      <return type-id='a76ef0e4'/>
    </function-decl>
    <function-decl name='eg_trainer_steps' mangled-name='eg_trainer_steps' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_steps'>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='eg_trainer_norm' mangled-name='eg_trainer_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_norm'>
      <return type-id='a0eb0f08'/>
    </function-decl>
    <function-decl name='eg_trainer_restart' mangled-name='eg_trainer_restart' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_restart'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_trainer_set_piecewise' mangled-name='eg_trainer_set_piecewise' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_set_piecewise'>
      <parameter type-id='c894953d'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_trainer_use_average' mangled-name='eg_trainer_use_average' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_use_average'>
      <parameter type-id='c894953d'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_trainer_uses_average' mangled-name='eg_trainer_uses_average' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_uses_average'>
      <return type-id='c894953d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='trainer_settings.c' language='LANG_C11'>
    <enum-decl name='eg_setting' id='40b7a0fb'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_RATE' value='0'/>
      <enumerator name='EG_CLIP_NORM' value='1'/>
      <enumerator name='EG_WEIGHT_DECAY' value='2'/>
      <enumerator name='EG_SPARSE_UPDATES' value='3'/>
      <enumerator name='EG_BETA1' value='4'/>
      <enumerator name='EG_BETA2' value='5'/>
      <enumerator name='EG_EPSILON' value='6'/>
      <enumerator name='EG_PEAK_RATE' value='7'/>
      <enumerator name='EG_CYCLE_RISE' value='8'/>
      <enumerator name='EG_CYCLE_DECAY' value='9'/>
      <enumerator name='EG_AVERAGE_PERIOD' value='10'/>
      <enumerator name='EG_AVERAGE_DECAY' value='11'/>
    </enum-decl>
    <typedef-decl name='eg_setting' type-id='40b7a0fb' id='8e1d4137'/>
    <function-decl name='eg_trainer_set' mangled-name='eg_trainer_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_set'>
      <parameter type-id='8e1d4137'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_trainer_get' mangled-name='eg_trainer_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_get'>
      <parameter type-id='8e1d4137'/>
      <return type-id='a0eb0f08'/>
    </function-decl>
    <function-decl name='eg_trainer_set_note' mangled-name='eg_trainer_set_note' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_set_note'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tree_lstm.c' language='LANG_C11'>
    <class-decl name='eg_tree_lstm_options' size-in-bits='256' is-struct='yes' visibility='default' id='be67435c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='layers' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='dropout' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='no_peepholes' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='arity' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_tree_lstm_options' type-id='be67435c' id='2c634c1d'/>
    <qualified-type-def type-id='8ad6a1bf' const='yes' id='73ac9fcf'/>
    <pointer-type-def type-id='73ac9fcf' size-in-bits='64' id='fdbfb57f'/>
    <qualified-type-def type-id='2c634c1d' const='yes' id='3abd7d2d'/>
    <pointer-type-def type-id='3abd7d2d' size-in-bits='64' id='7f4bd205'/>
    <function-decl name='eg_model_add_tree_lstm' mangled-name='eg_model_add_tree_lstm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_model_add_tree_lstm'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7f4bd205'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_tree_lstm_step' mangled-name='eg_tree_lstm_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tree_lstm_step'>
      <parameter type-id='de795cec'/>
      <parameter type-id='fdbfb57f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='update.c' language='LANG_C11'>
    <function-decl name='eg_trainer_update' mangled-name='eg_trainer_update' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_update'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_trainer_update_from' mangled-name='eg_trainer_update_from' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_trainer_update_from'>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='accumulate.c' language='LANG_C11'>
    <qualified-type-def type-id='c8a6f302' const='yes' id='dd40687b'/>
    <class-decl name='op' is-struct='yes' visibility='default' is-declaration-only='yes' id='c8a6f302'/>
    <var-decl name='term_list_op' type-id='dd40687b' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='activations.c' language='LANG_C11'>
    <function-decl name='eg_sigmoid' mangled-name='eg_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sigmoid'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_log_sigmoid' mangled-name='eg_log_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_log_sigmoid'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_softsign' mangled-name='eg_softsign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_softsign'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_gelu' mangled-name='eg_gelu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gelu'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_gelu_tanh' mangled-name='eg_gelu_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gelu_tanh'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_relu' mangled-name='eg_relu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_relu'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_elu' mangled-name='eg_elu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_elu'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_selu' mangled-name='eg_selu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_selu'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_silu' mangled-name='eg_silu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_silu'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='affine.c' language='LANG_C11'>
    <function-decl name='eg_affine' mangled-name='eg_affine' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_affine'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='arange.c' language='LANG_C11'>
    <function-decl name='eg_arange' mangled-name='eg_arange' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_arange'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_arange_indices' mangled-name='eg_arange_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_arange_indices'>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='attention.c' language='LANG_C11'>
    <class-decl name='eg_attend_options' size-in-bits='320' is-struct='yes' visibility='default' id='25ae41cb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='scale' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='causal' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='window' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='mask' type-id='bcdb8628' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='bias' type-id='bcdb8628' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_attend_options' type-id='25ae41cb' id='691126a8'/>
    <qualified-type-def type-id='691126a8' const='yes' id='5f02d538'/>
    <pointer-type-def type-id='5f02d538' size-in-bits='64' id='a3756b56'/>
    <function-decl name='eg_attend' mangled-name='eg_attend' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_attend'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a3756b56'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='attention_cached.c' language='LANG_C11'>
    <class-decl name='eg_kv_span' size-in-bits='192' is-struct='yes' visibility='default' id='eb8e526c'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_kv_span' type-id='eb8e526c' id='0471cd21'/>
    <qualified-type-def type-id='0471cd21' const='yes' id='6955aed1'/>
    <pointer-type-def type-id='6955aed1' size-in-bits='64' id='cce27521'/>
    <function-decl name='eg_attend_cached' mangled-name='eg_attend_cached' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_attend_cached'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='cce27521'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a3756b56'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='binary_log_loss.c' language='LANG_C11'>
    <function-decl name='eg_binary_log_loss' mangled-name='eg_binary_log_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_binary_log_loss'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='channel_norms.c' language='LANG_C11'>
    <function-decl name='eg_batch_norm' mangled-name='eg_batch_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_batch_norm'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_batch_statistics' mangled-name='eg_batch_statistics' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_batch_statistics'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_group_norm' mangled-name='eg_group_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_group_norm'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_instance_norm' mangled-name='eg_instance_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_instance_norm'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='concat.c' language='LANG_C11'>
    <var-decl name='concat_op' type-id='dd40687b' visibility='default'/>
    <function-decl name='eg_concat' mangled-name='eg_concat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_concat'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_stack' mangled-name='eg_stack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_stack'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='constants.c' language='LANG_C11'>
    <var-decl name='fill_op' type-id='dd40687b' visibility='default'/>
    <function-decl name='eg_constant' mangled-name='eg_constant' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_constant'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='constrained_softmax.c' language='LANG_C11'>
    <function-decl name='eg_constrained_softmax' mangled-name='eg_constrained_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_constrained_softmax'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='contractions.c' language='LANG_C11'>
    <function-decl name='eg_dot' mangled-name='eg_dot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_dot'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_contract3d_1d' mangled-name='eg_contract3d_1d' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_contract3d_1d'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_contract3d_1d_1d' mangled-name='eg_contract3d_1d_1d' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_contract3d_1d_1d'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='conversion.c' language='LANG_C11'>
    <function-decl name='eg_convert' mangled-name='eg_convert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_convert'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='c2d2f909'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_integer_product' mangled-name='eg_integer_product' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_integer_product'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='convolution.c' language='LANG_C11'>
    <enum-decl name='eg_padding' id='03dc4046'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_VALID_PADDING' value='0'/>
      <enumerator name='EG_SAME_PADDING' value='1073741824'/>
    </enum-decl>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='192' id='e9ef7fc0'>
      <subrange length='3' type-id='f0981eec' id='56f209d2'/>
    </array-type-def>
    <class-decl name='eg_conv_options' size-in-bits='1088' is-struct='yes' visibility='default' id='0e12c929'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='strides' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='dilations' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='padding_before' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='padding_after' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='output_padding' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='groups' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_conv_options' type-id='0e12c929' id='40173ea2'/>
    <typedef-decl name='eg_padding' type-id='03dc4046' id='907a592a'/>
    <qualified-type-def type-id='40173ea2' const='yes' id='7bf88892'/>
    <pointer-type-def type-id='7bf88892' size-in-bits='64' id='e03f39a8'/>
    <function-decl name='eg_conv' mangled-name='eg_conv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_conv'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='e03f39a8'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_conv_transpose' mangled-name='eg_conv_transpose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_conv_transpose'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='e03f39a8'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_conv2d' mangled-name='eg_conv2d' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_conv2d'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='907a592a'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='cross_entropy.c' language='LANG_C11'>
    <function-decl name='eg_cross_entropy' mangled-name='eg_cross_entropy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_cross_entropy'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='cumsum.c' language='LANG_C11'>
    <function-decl name='eg_cumsum' mangled-name='eg_cumsum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_cumsum'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='derivatives.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='dd40687b' id='a694b037'>
      <subrange length='88' type-id='f0981eec' id='7425c2b5'/>
    </array-type-def>
    <var-decl name='map_ops' type-id='a694b037' visibility='default'/>
    <var-decl name='elu_slope_op' type-id='dd40687b' visibility='default'/>
    <function-decl name='eg_add_const' mangled-name='eg_add_const' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_add_const'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_mul_const' mangled-name='eg_mul_const' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mul_const'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='elementwise.c' language='LANG_C11'>
    <enum-decl name='eg_gradient_mode' id='86146ca5'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_ZERO_GRADIENT' value='0'/>
      <enumerator name='EG_STRAIGHT_THROUGH' value='1'/>
    </enum-decl>
    <typedef-decl name='eg_gradient_mode' type-id='86146ca5' id='3880d659'/>
    <var-decl name='detach_op' type-id='dd40687b' visibility='default'/>
    <function-decl name='eg_sin' mangled-name='eg_sin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sin'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_cos' mangled-name='eg_cos' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_cos'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_tan' mangled-name='eg_tan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tan'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_asin' mangled-name='eg_asin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_asin'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_acos' mangled-name='eg_acos' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_acos'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_atan' mangled-name='eg_atan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_atan'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_sinh' mangled-name='eg_sinh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sinh'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_cosh' mangled-name='eg_cosh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_cosh'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_tanh' mangled-name='eg_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tanh'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_asinh' mangled-name='eg_asinh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_asinh'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_acosh' mangled-name='eg_acosh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_acosh'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_atanh' mangled-name='eg_atanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_atanh'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_exp' mangled-name='eg_exp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_exp'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_log' mangled-name='eg_log' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_log'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_expm1' mangled-name='eg_expm1' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_expm1'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_log1p' mangled-name='eg_log1p' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_log1p'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_sqrt' mangled-name='eg_sqrt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sqrt'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_erf' mangled-name='eg_erf' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_erf'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_lgamma' mangled-name='eg_lgamma' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_lgamma'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_neg' mangled-name='eg_neg' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_neg'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_abs' mangled-name='eg_abs' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_abs'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_sign' mangled-name='eg_sign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sign'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_square' mangled-name='eg_square' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_square'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_cube' mangled-name='eg_cube' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_cube'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_add' mangled-name='eg_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_add'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_sub' mangled-name='eg_sub' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sub'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_mul' mangled-name='eg_mul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mul'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_div' mangled-name='eg_div' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_div'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_pow' mangled-name='eg_pow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_pow'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_hypot' mangled-name='eg_hypot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_hypot'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_const_sub' mangled-name='eg_const_sub' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_const_sub'>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_div_const' mangled-name='eg_div_const' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_div_const'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_round' mangled-name='eg_round' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_round'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='3880d659'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_round_even' mangled-name='eg_round_even' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_round_even'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='3880d659'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_ceil' mangled-name='eg_ceil' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_ceil'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='3880d659'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_floor' mangled-name='eg_floor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_floor'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='3880d659'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_stop_gradient' mangled-name='eg_stop_gradient' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_stop_gradient'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_detach' mangled-name='eg_detach' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_detach'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_scale_gradient' mangled-name='eg_scale_gradient' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_scale_gradient'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='extremes.c' language='LANG_C11'>
    <function-decl name='eg_argmax' mangled-name='eg_argmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_argmax'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='3880d659'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_max' mangled-name='eg_max' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_max'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_min' mangled-name='eg_min' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_min'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_argmax_index' mangled-name='eg_argmax_index' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_argmax_index'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_top_indices' mangled-name='eg_top_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_top_indices'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_kmax_pool' mangled-name='eg_kmax_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_kmax_pool'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='gather.c' language='LANG_C11'>
    <var-decl name='scatter_op' type-id='dd40687b' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='ignored_labels.c' language='LANG_C11'>
    <function-decl name='eg_cross_entropy_ignoring' mangled-name='eg_cross_entropy_ignoring' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_cross_entropy_ignoring'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='indices.c' language='LANG_C11'>
    <function-decl name='eg_take' mangled-name='eg_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_take'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_pick' mangled-name='eg_pick' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_pick'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_take_along' mangled-name='eg_take_along' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_take_along'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='input.c' language='LANG_C11'>
    <qualified-type-def type-id='a0eb0f08' const='yes' id='c80c3491'/>
    <pointer-type-def type-id='c80c3491' size-in-bits='64' id='a6370261'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <var-decl name='input_op' type-id='dd40687b' visibility='default'/>
    <function-decl name='eg_input' mangled-name='eg_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_input'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='bc47ccdc'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_input_double' mangled-name='eg_input_double' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_input_double'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='a6370261'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_input_view' mangled-name='eg_input_view' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_input_view'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='bc47ccdc'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_input_indices' mangled-name='eg_input_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_input_indices'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='1f526493'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_index' mangled-name='eg_index' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_index'>
      <parameter type-id='3ff5601b'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_input_typed' mangled-name='eg_input_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_input_typed'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='c2d2f909'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='integer_conv.c' language='LANG_C11'>
    <function-decl name='eg_integer_conv' mangled-name='eg_integer_conv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_integer_conv'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='e03f39a8'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='integer_matmul.c' language='LANG_C11'>
    <function-decl name='eg_integer_matmul' mangled-name='eg_integer_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_integer_matmul'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_scaled_integer_matmul' mangled-name='eg_scaled_integer_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_scaled_integer_matmul'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='integers.c' language='LANG_C11'>
    <function-decl name='eg_constant_integer' mangled-name='eg_constant_integer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_constant_integer'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='c2d2f909'/>
      <parameter type-id='9da381c4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_cast' mangled-name='eg_cast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_cast'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='c2d2f909'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_bit_cast' mangled-name='eg_bit_cast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_bit_cast'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='c2d2f909'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_fmod' mangled-name='eg_fmod' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_fmod'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_remainder' mangled-name='eg_remainder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_remainder'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_bitwise_and' mangled-name='eg_bitwise_and' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_bitwise_and'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_bitwise_or' mangled-name='eg_bitwise_or' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_bitwise_or'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_bitwise_xor' mangled-name='eg_bitwise_xor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_bitwise_xor'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_bitwise_not' mangled-name='eg_bitwise_not' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_bitwise_not'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_shift_left' mangled-name='eg_shift_left' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_shift_left'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_shift_right' mangled-name='eg_shift_right' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_shift_right'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='inverse.c' language='LANG_C11'>
    <function-decl name='eg_inverse' mangled-name='eg_inverse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_inverse'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_det' mangled-name='eg_det' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_det'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_logdet' mangled-name='eg_logdet' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_logdet'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lists.c' language='LANG_C11'>
    <function-decl name='eg_add_n' mangled-name='eg_add_n' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_add_n'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_maximum_n' mangled-name='eg_maximum_n' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_maximum_n'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_mean_n' mangled-name='eg_mean_n' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mean_n'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_logsumexp_n' mangled-name='eg_logsumexp_n' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_logsumexp_n'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='losses.c' language='LANG_C11'>
    <function-decl name='eg_pairwise_rank_loss' mangled-name='eg_pairwise_rank_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_pairwise_rank_loss'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_hinge' mangled-name='eg_hinge' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_hinge'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_squared_distance' mangled-name='eg_squared_distance' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_squared_distance'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_l1_distance' mangled-name='eg_l1_distance' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_l1_distance'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_huber_distance' mangled-name='eg_huber_distance' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_huber_distance'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_poisson_loss' mangled-name='eg_poisson_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_poisson_loss'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lstm.c' language='LANG_C11'>
    <function-decl name='eg_lstm_gates' mangled-name='eg_lstm_gates' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_lstm_gates'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_lstm_cell' mangled-name='eg_lstm_cell' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_lstm_cell'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_lstm_output' mangled-name='eg_lstm_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_lstm_output'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lstm_fused.c' language='LANG_C11'>
    <function-decl name='eg_lstm_fused_cell' mangled-name='eg_lstm_fused_cell' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_lstm_fused_cell'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_lstm_fused_output' mangled-name='eg_lstm_fused_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_lstm_fused_output'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='moments.c' language='LANG_C11'>
    <function-decl name='eg_mean' mangled-name='eg_mean' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mean'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_moment' mangled-name='eg_moment' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_moment'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_squared_norm' mangled-name='eg_squared_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_squared_norm'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_l2_norm' mangled-name='eg_l2_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_l2_norm'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_std' mangled-name='eg_std' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_std'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='movement.c' language='LANG_C11'>
    <function-decl name='eg_broadcast' mangled-name='eg_broadcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_broadcast'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='9fc455f2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_slice' mangled-name='eg_slice' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_slice'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='norms.c' language='LANG_C11'>
    <function-decl name='eg_layer_norm' mangled-name='eg_layer_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_layer_norm'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_rms_norm' mangled-name='eg_rms_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_rms_norm'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_weight_norm' mangled-name='eg_weight_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_weight_norm'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='pad.c' language='LANG_C11'>
    <enum-decl name='eg_pad_mode' id='3fe44b38'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_PAD_CONSTANT' value='0'/>
      <enumerator name='EG_PAD_REFLECT' value='1'/>
      <enumerator name='EG_PAD_EDGE' value='2'/>
      <enumerator name='EG_PAD_WRAP' value='3'/>
    </enum-decl>
    <typedef-decl name='eg_pad_mode' type-id='3fe44b38' id='21aa86a4'/>
    <function-decl name='eg_pad' mangled-name='eg_pad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_pad'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='21aa86a4'/>
      <parameter type-id='bcdb8628'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='pooling.c' language='LANG_C11'>
    <class-decl name='eg_pool_options' size-in-bits='1152' is-struct='yes' visibility='default' id='244e11e1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dimensions' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='window' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='stride' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='dilation' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='before' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='after' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='ceil_mode' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1096'>
        <var-decl name='exclude_padding' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_pool_options' type-id='244e11e1' id='37fceb96'/>
    <qualified-type-def type-id='37fceb96' const='yes' id='3e0fdf86'/>
    <pointer-type-def type-id='3e0fdf86' size-in-bits='64' id='5efd1bc4'/>
    <function-decl name='eg_max_pool' mangled-name='eg_max_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_max_pool'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='5efd1bc4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_max_pool_indices' mangled-name='eg_max_pool_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_max_pool_indices'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='5efd1bc4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_sum_pool' mangled-name='eg_sum_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sum_pool'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='5efd1bc4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_average_pool' mangled-name='eg_average_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_average_pool'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='5efd1bc4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_max_pool2d' mangled-name='eg_max_pool2d' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_max_pool2d'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='907a592a'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='prod.c' language='LANG_C11'>
    <function-decl name='eg_prod' mangled-name='eg_prod' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_prod'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_cumprod' mangled-name='eg_cumprod' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_cumprod'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='product.c' language='LANG_C11'>
    <var-decl name='product_op' type-id='dd40687b' visibility='default'/>
    <var-decl name='product_sum_op' type-id='dd40687b' visibility='default'/>
    <function-decl name='eg_matmul' mangled-name='eg_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_matmul'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='quantization.c' language='LANG_C11'>
    <function-decl name='eg_fit_quantization' mangled-name='eg_fit_quantization' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_fit_quantization'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_quantize' mangled-name='eg_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_quantize'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_dequantize' mangled-name='eg_dequantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_dequantize'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='random.c' language='LANG_C11'>
    <function-decl name='eg_random_uniform' mangled-name='eg_random_uniform' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_random_uniform'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_random_normal' mangled-name='eg_random_normal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_random_normal'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_random_gumbel' mangled-name='eg_random_gumbel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_random_gumbel'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_random_bernoulli' mangled-name='eg_random_bernoulli' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_random_bernoulli'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_noise' mangled-name='eg_noise' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_noise'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_dropout' mangled-name='eg_dropout' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_dropout'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='a9c8f52c'/>
      <parameter type-id='c74cc749'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='reshape.c' language='LANG_C11'>
    <function-decl name='eg_reshape' mangled-name='eg_reshape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_reshape'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='9fc455f2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='resize.c' language='LANG_C11'>
    <enum-decl name='eg_coordinates' id='742a4b38'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_HALF_PIXEL' value='0'/>
      <enumerator name='EG_ALIGN_CORNERS' value='1'/>
      <enumerator name='EG_ASYMMETRIC' value='2'/>
      <enumerator name='EG_PYTORCH_HALF_PIXEL' value='3'/>
      <enumerator name='EG_HALF_PIXEL_SYMMETRIC' value='4'/>
      <enumerator name='EG_CROP_AND_RESIZE' value='5'/>
      <enumerator name='EG_TF_HALF_PIXEL_FOR_NN' value='6'/>
    </enum-decl>
    <enum-decl name='eg_interpolation' id='f66657cd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_LINEAR' value='0'/>
      <enumerator name='EG_CUBIC' value='1'/>
      <enumerator name='EG_NEAREST_HALF_UP' value='2'/>
      <enumerator name='EG_NEAREST_HALF_DOWN' value='3'/>
      <enumerator name='EG_NEAREST_FLOOR' value='4'/>
      <enumerator name='EG_NEAREST_CEIL' value='5'/>
    </enum-decl>
    <class-decl name='eg_resize_options' size-in-bits='512' is-struct='yes' visibility='default' id='a7b5392b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='interpolation' type-id='3ee74fc1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='coordinates' type-id='230f81ec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='scales' type-id='a6370261' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cubic_a' type-id='bc47ccdc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='antialias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='264'>
        <var-decl name='exclude_outside' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='starts' type-id='a6370261' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='ends' type-id='a6370261' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='fill' type-id='bcdb8628' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_coordinates' type-id='742a4b38' id='230f81ec'/>
    <typedef-decl name='eg_interpolation' type-id='f66657cd' id='3ee74fc1'/>
    <typedef-decl name='eg_resize_options' type-id='a7b5392b' id='5f82ca68'/>
    <qualified-type-def type-id='5f82ca68' const='yes' id='3cedd158'/>
    <pointer-type-def type-id='3cedd158' size-in-bits='64' id='5c60b676'/>
    <function-decl name='eg_resize' mangled-name='eg_resize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_resize'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='5c60b676'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rotary.c' language='LANG_C11'>
    <enum-decl name='eg_rotary_pairing' id='4c8f165b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_ROTARY_HALVES' value='0'/>
      <enumerator name='EG_ROTARY_INTERLEAVED' value='1'/>
    </enum-decl>
    <typedef-decl name='eg_rotary_pairing' type-id='4c8f165b' id='f4fb39bf'/>
    <function-decl name='eg_rotary_frequencies' mangled-name='eg_rotary_frequencies' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_rotary_frequencies'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_rotary_table' mangled-name='eg_rotary_table' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_rotary_table'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_rotary' mangled-name='eg_rotary' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_rotary'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='f4fb39bf'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rule.c' language='LANG_C11'>
    <class-decl name='eg_rule' size-in-bits='256' is-struct='yes' visibility='default' id='bdc3e2d0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='gradient' type-id='86a552db' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='flags' type-id='f0981eeb' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_rule_step' size-in-bits='640' is-struct='yes' visibility='default' id='574eff07'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='bcdb8628' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='which' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='upstream' type-id='36d390e2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='result' type-id='36d390e2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='original' type-id='36d390e2' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_rule' type-id='bdc3e2d0' id='8d9c06d7'/>
    <typedef-decl name='eg_rule_step' type-id='574eff07' id='7d09b61a'/>
    <qualified-type-def type-id='8d9c06d7' const='yes' id='aa0c85a7'/>
    <pointer-type-def type-id='aa0c85a7' size-in-bits='64' id='3eb63cf7'/>
    <qualified-type-def type-id='7d09b61a' const='yes' id='2af6528a'/>
    <pointer-type-def type-id='2af6528a' size-in-bits='64' id='41c411e0'/>
    <pointer-type-def type-id='6b66578f' size-in-bits='64' id='86a552db'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <var-decl name='identity_op' type-id='dd40687b' visibility='default'/>
    <function-decl name='eg_with_owned_gradient' mangled-name='eg_with_owned_gradient' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_with_owned_gradient'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3eb63cf7'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b7f9d8e6'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_with_gradient' mangled-name='eg_with_gradient' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_with_gradient'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3eb63cf7'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-type size-in-bits='64' id='6b66578f'>
      <parameter type-id='41c411e0'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='36d390e2'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='sample.c' language='LANG_C11'>
    <function-decl name='eg_sample' mangled-name='eg_sample' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sample'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='c74cc749'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scatter.c' language='LANG_C11'>
    <enum-decl name='eg_scatter_mode' id='208812f1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_SCATTER_REPLACE' value='0'/>
      <enumerator name='EG_SCATTER_ADD' value='1'/>
      <enumerator name='EG_SCATTER_MULTIPLY' value='2'/>
      <enumerator name='EG_SCATTER_MAX' value='3'/>
      <enumerator name='EG_SCATTER_MIN' value='4'/>
    </enum-decl>
    <typedef-decl name='eg_scatter_mode' type-id='208812f1' id='d84c1e2d'/>
    <function-decl name='eg_scatter' mangled-name='eg_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_scatter'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='d84c1e2d'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_scatter_slices' mangled-name='eg_scatter_slices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_scatter_slices'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='d84c1e2d'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='selection.c' language='LANG_C11'>
    <function-decl name='eg_less' mangled-name='eg_less' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_less'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_less_equal' mangled-name='eg_less_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_less_equal'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_greater' mangled-name='eg_greater' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_greater'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_greater_equal' mangled-name='eg_greater_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_greater_equal'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_equal' mangled-name='eg_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_equal'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_not_equal' mangled-name='eg_not_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_not_equal'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_where' mangled-name='eg_where' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_where'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_minimum' mangled-name='eg_minimum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_minimum'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_maximum' mangled-name='eg_maximum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_maximum'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='sequences.c' language='LANG_C11'>
    <function-decl name='eg_filter1d_narrow' mangled-name='eg_filter1d_narrow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_filter1d_narrow'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_fold_rows' mangled-name='eg_fold_rows' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_fold_rows'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='9da381c4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_kmh_ngram' mangled-name='eg_kmh_ngram' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_kmh_ngram'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='9da381c4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_circ_conv' mangled-name='eg_circ_conv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_circ_conv'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_circ_corr' mangled-name='eg_circ_corr' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_circ_corr'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='softmax.c' language='LANG_C11'>
    <function-decl name='eg_softmax' mangled-name='eg_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_softmax'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_log_softmax' mangled-name='eg_log_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_log_softmax'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_restricted_log_softmax' mangled-name='eg_restricted_log_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_restricted_log_softmax'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_logsumexp' mangled-name='eg_logsumexp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_logsumexp'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='sparse.c' language='LANG_C11'>
    <function-decl name='eg_one_hot' mangled-name='eg_one_hot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_one_hot'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='9da381c4'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_sparse' mangled-name='eg_sparse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sparse'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='sparsemax.c' language='LANG_C11'>
    <function-decl name='eg_sparsemax' mangled-name='eg_sparsemax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sparsemax'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_sparsemax_loss' mangled-name='eg_sparsemax_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sparsemax_loss'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='sum.c' language='LANG_C11'>
    <function-decl name='eg_sum' mangled-name='eg_sum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_sum'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='to_float.c' language='LANG_C11'>
    <function-decl name='eg_to_float' mangled-name='eg_to_float' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_to_float'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='transpose.c' language='LANG_C11'>
    <function-decl name='eg_transpose' mangled-name='eg_transpose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_transpose'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='a9c8f52c'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='use_tensor.c' language='LANG_C11'>
    <function-decl name='eg_use_tensor' mangled-name='eg_use_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_use_tensor'>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='assign.c' language='LANG_C11'>
    <function-decl name='eg_parameter_assign' mangled-name='eg_parameter_assign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_assign'>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='backward.c' language='LANG_C11'>
    <function-decl name='eg_backward_into' mangled-name='eg_backward_into' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_backward_into'>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_backward' mangled-name='eg_backward' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_backward'>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dense_gradient.c' language='LANG_C11'>
    <function-decl name='eg_gradients_read' mangled-name='eg_gradients_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gradients_read'>
      <parameter type-id='361f7a7d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_use_gradient' mangled-name='eg_use_gradient' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_use_gradient'>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_gradients_assign' mangled-name='eg_gradients_assign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gradients_assign'>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='gradients.c' language='LANG_C11'>
    <enum-decl name='eg_gradient_form' id='608e8fe8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_NO_GRADIENT' value='0'/>
      <enumerator name='EG_DENSE_GRADIENT' value='1'/>
      <enumerator name='EG_SPARSE_GRADIENT' value='2'/>
    </enum-decl>
    <typedef-decl name='eg_gradient_form' type-id='608e8fe8' id='dd8f2044'/>
    <function-decl name='eg_gradients_form' mangled-name='eg_gradients_form' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gradients_form'>
      <return type-id='dd8f2044'/>
    </function-decl>
    <function-decl name='eg_default_gradients' mangled-name='eg_default_gradients' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_default_gradients'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_gradients_new' mangled-name='eg_gradients_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gradients_new'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_gradients_free' mangled-name='eg_gradients_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gradients_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_gradients_clear' mangled-name='eg_gradients_clear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gradients_clear'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_parameter_clear_gradient' mangled-name='eg_parameter_clear_gradient' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_clear_gradient'>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='merge.c' language='LANG_C11'>
    <function-decl name='eg_gradients_merge' mangled-name='eg_gradients_merge' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gradients_merge'>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='sparse_gradient.c' language='LANG_C11'>
    <pointer-type-def type-id='36d390e2' size-in-bits='64' id='9aa8c679'/>
    <function-decl name='eg_use_gradient_rows' mangled-name='eg_use_gradient_rows' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_use_gradient_rows'>
      <parameter type-id='9aa8c679'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_gradients_add_rows' mangled-name='eg_gradients_add_rows' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_gradients_add_rows'>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='bc47ccdc'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='use.c' language='LANG_C11'>
    <function-decl name='eg_use' mangled-name='eg_use' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_use'>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_lookup' mangled-name='eg_lookup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_lookup'>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='recompute.c' language='LANG_C11'>
    <function-decl name='eg_recompute' mangled-name='eg_recompute' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_recompute'>
      <parameter type-id='ed34c654'/>
      <parameter type-id='36d390e2'/>
      <return type-id='36d390e2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='caches.c' language='LANG_C11'>
    <function-decl name='eg_plan_cache' mangled-name='eg_plan_cache' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_cache'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='draws.c' language='LANG_C11'>
    <function-decl name='eg_plan_random' mangled-name='eg_plan_random' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_random'>
      <parameter type-id='c74cc749'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c74cc749'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='plan.c' language='LANG_C11'>
    <function-decl name='eg_plan_new' mangled-name='eg_plan_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_new'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_plan_free' mangled-name='eg_plan_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_plan_graph' mangled-name='eg_plan_graph' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_graph'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_plan_input' mangled-name='eg_plan_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_input'>
      <parameter type-id='9fc455f2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_plan_input_indices' mangled-name='eg_plan_input_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_input_indices'>
      <parameter type-id='9fc455f2'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_plan_input_typed' mangled-name='eg_plan_input_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_input_typed'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='c2d2f909'/>
      <return type-id='36d390e2'/>
    </function-decl>
    <function-decl name='eg_plan_record' mangled-name='eg_plan_record' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_record'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_plan_record_training' mangled-name='eg_plan_record_training' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_record_training'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='run.c' language='LANG_C11'>
    <function-decl name='eg_plan_run' mangled-name='eg_plan_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_run'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_plan_wait' mangled-name='eg_plan_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_wait'>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='values.c' language='LANG_C11'>
    <function-decl name='eg_plan_set' mangled-name='eg_plan_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_set'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='bc47ccdc'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_plan_set_indices' mangled-name='eg_plan_set_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_set_indices'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_plan_set_tensor' mangled-name='eg_plan_set_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_set_tensor'>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_plan_read' mangled-name='eg_plan_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_read'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='361f7a7d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_plan_read_indices' mangled-name='eg_plan_read_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_read_indices'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='4aafb922'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_plan_read_tensor' mangled-name='eg_plan_read_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_plan_read_tensor'>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='collect.c' language='LANG_C11'>
    <function-decl name='eg_graph_collect' mangled-name='eg_graph_collect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_collect'>
      <parameter type-id='9aa8c679'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lasting.c' language='LANG_C11'>
    <function-decl name='eg_graph_materialize' mangled-name='eg_graph_materialize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_materialize'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_keep' mangled-name='eg_keep' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_keep'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_graph_check_indices' mangled-name='eg_graph_check_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_graph_check_indices'>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='read.c' language='LANG_C11'>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' size-in-bits='64' id='ee21e71c'/>
    <pointer-type-def type-id='a0eb0f08' size-in-bits='64' id='7408d286'/>
    <qualified-type-def type-id='361f7a7d' const='yes' id='f908fc52'/>
    <pointer-type-def type-id='f908fc52' size-in-bits='64' id='812570e8'/>
    <function-decl name='eg_eval' mangled-name='eg_eval' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_eval'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_release' mangled-name='eg_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_release'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_read' mangled-name='eg_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_read'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='361f7a7d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_read_double' mangled-name='eg_read_double' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_read_double'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='7408d286'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_read_indices' mangled-name='eg_read_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_read_indices'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='4aafb922'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_read_typed' mangled-name='eg_read_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_read_typed'>
      <parameter type-id='36d390e2'/>
      <parameter type-id='c2d2f909'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_read_many' mangled-name='eg_read_many' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_read_many'>
      <parameter type-id='bcdb8628'/>
      <parameter type-id='812570e8'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensor.c' language='LANG_C11'>
    <function-decl name='eg_tensor_of' mangled-name='eg_tensor_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_of'>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_tensor_read' mangled-name='eg_tensor_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_read'>
      <parameter type-id='361f7a7d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_tensor_read_indices' mangled-name='eg_tensor_read_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_read_indices'>
      <parameter type-id='4aafb922'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_tensor_read_typed' mangled-name='eg_tensor_read_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_read_typed'>
      <parameter type-id='c2d2f909'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_parameter_of_tensor' mangled-name='eg_parameter_of_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_of_tensor'>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='kv_cache.c' language='LANG_C11'>
    <function-decl name='eg_kv_cache_new' mangled-name='eg_kv_cache_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_kv_cache_new'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c2d2f909'/>
      <parameter type-id='9da381c4'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_kv_cache_free' mangled-name='eg_kv_cache_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_kv_cache_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_kv_cache_length' mangled-name='eg_kv_cache_length' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_kv_cache_length'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='eg_kv_cache_cut' mangled-name='eg_kv_cache_cut' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_kv_cache_cut'>
      <parameter type-id='9da381c4'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_kv_cache_branch' mangled-name='eg_kv_cache_branch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_kv_cache_branch'>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='parameter.c' language='LANG_C11'>
    <function-decl name='eg_parameter_new' mangled-name='eg_parameter_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_new'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='bc47ccdc'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_parameter_clone' mangled-name='eg_parameter_clone' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_clone'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_parameter_free' mangled-name='eg_parameter_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_parameter_name' mangled-name='eg_parameter_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_name'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='eg_parameter_shape' mangled-name='eg_parameter_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_shape'>
      <return type-id='9fc455f2'/>
    </function-decl>
    <function-decl name='eg_parameter_is_table' mangled-name='eg_parameter_is_table' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_is_table'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='eg_parameter_freeze' mangled-name='eg_parameter_freeze' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_freeze'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_parameter_is_frozen' mangled-name='eg_parameter_is_frozen' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_is_frozen'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='eg_parameter_version' mangled-name='eg_parameter_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_version'>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='eg_parameter_read' mangled-name='eg_parameter_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_read'>
      <parameter type-id='361f7a7d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_parameter_write' mangled-name='eg_parameter_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_write'>
      <parameter type-id='bc47ccdc'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_parameter_write_entry' mangled-name='eg_parameter_write_entry' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_write_entry'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='bc47ccdc'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='stored_types.c' language='LANG_C11'>
    <function-decl name='eg_type_name' mangled-name='eg_type_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_type_name'>
      <parameter type-id='c2d2f909'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='eg_type_is_integer' mangled-name='eg_type_is_integer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_type_is_integer'>
      <parameter type-id='c2d2f909'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='eg_type_bytes' mangled-name='eg_type_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_type_bytes'>
      <parameter type-id='c2d2f909'/>
      <parameter type-id='9fc455f2'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='eg_parameter_type' mangled-name='eg_parameter_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_type'>
      <return type-id='c2d2f909'/>
    </function-decl>
    <function-decl name='eg_parameter_convert' mangled-name='eg_parameter_convert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_parameter_convert'>
      <parameter type-id='c2d2f909'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensor.c' language='LANG_C11'>
    <class-decl name='eg_memory' size-in-bits='960' is-struct='yes' visibility='default' id='b24c10b1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='b7a05855' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='type' type-id='c2d2f909' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='handle' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='offset' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='has_strides' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='batch_stride' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='strides' type-id='e9d3a943' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_memory' type-id='b24c10b1' id='afe8fcda'/>
    <qualified-type-def type-id='afe8fcda' const='yes' id='ce5018aa'/>
    <pointer-type-def type-id='ce5018aa' size-in-bits='64' id='48169180'/>
    <function-decl name='eg_tensor_of_parameter' mangled-name='eg_tensor_of_parameter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_of_parameter'>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_tensor_retain' mangled-name='eg_tensor_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_retain'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_tensor_free' mangled-name='eg_tensor_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_tensor_shape' mangled-name='eg_tensor_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_shape'>
      <return type-id='9fc455f2'/>
    </function-decl>
    <function-decl name='eg_tensor_type' mangled-name='eg_tensor_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_type'>
      <return type-id='c2d2f909'/>
    </function-decl>
    <function-decl name='eg_tensor_device' mangled-name='eg_tensor_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_device'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_tensor_memory' mangled-name='eg_tensor_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_memory'>
      <return type-id='48169180'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='wrap.c' language='LANG_C11'>
    <function-decl name='eg_tensor_wrap' mangled-name='eg_tensor_wrap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_tensor_wrap'>
      <parameter type-id='9fc455f2'/>
      <parameter type-id='48169180'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
