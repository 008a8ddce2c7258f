"""The extension module. call.h explains the signatures, which stand beside the C functions."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, final

from ._device import Device
from ._parameter import Parameter
from ._tensor import Operand, Tensor

_D = TypeVar("_D", bound=Scope)
_Op: TypeAlias = Callable[..., Tensor]
_Command: TypeAlias = Callable[..., None]

version: str
numerics_version: int

@final
class Handle: ...

class Scope: ...

class TensorBase:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def device(self) -> Device: ...
    @property
    def _type(self) -> int: ...
    @property
    def _is_temporary(self) -> bool: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __hash__(self) -> int: ...
    def __neg__(self) -> Tensor: ...
    def __add__(self, other: Operand, /) -> Tensor: ...
    def __radd__(self, other: Operand, /) -> Tensor: ...
    def __sub__(self, other: Operand, /) -> Tensor: ...
    def __rsub__(self, other: Operand, /) -> Tensor: ...
    def __mul__(self, other: Operand, /) -> Tensor: ...
    def __rmul__(self, other: Operand, /) -> Tensor: ...
    def __truediv__(self, other: Operand, /) -> Tensor: ...
    def __rtruediv__(self, other: Operand, /) -> Tensor: ...
    def __mod__(self, other: Operand, /) -> Tensor: ...
    def __rmod__(self, other: Operand, /) -> Tensor: ...
    def __pow__(self, other: Operand, /) -> Tensor: ...
    def __rpow__(self, other: Operand, /) -> Tensor: ...
    def __matmul__(self, other: Operand, /) -> Tensor: ...
    def __rmatmul__(self, other: Operand, /) -> Tensor: ...
    def __and__(self, other: Operand, /) -> Tensor: ...
    def __rand__(self, other: Operand, /) -> Tensor: ...
    def __or__(self, other: Operand, /) -> Tensor: ...
    def __ror__(self, other: Operand, /) -> Tensor: ...
    def __xor__(self, other: Operand, /) -> Tensor: ...
    def __rxor__(self, other: Operand, /) -> Tensor: ...
    def __lshift__(self, other: Operand, /) -> Tensor: ...
    def __rlshift__(self, other: Operand, /) -> Tensor: ...
    def __rshift__(self, other: Operand, /) -> Tensor: ...
    def __rrshift__(self, other: Operand, /) -> Tensor: ...
    def __lt__(self, other: Operand, /) -> Tensor: ...
    def __le__(self, other: Operand, /) -> Tensor: ...
    def __gt__(self, other: Operand, /) -> Tensor: ...
    def __ge__(self, other: Operand, /) -> Tensor: ...
    def __eq__(self, other: object, /) -> Tensor: ...  # type: ignore[override]
    def __ne__(self, other: object, /) -> Tensor: ...  # type: ignore[override]

# module.c
services: object
set_hooks: _Command
before_fork: _Command
after_fork: _Command
before_exit: _Command

# scopes.c
def open_device(cls: type[_D], spec: str | None, /) -> _D: ...

collect: _Command
count_nodes: Callable[..., int]
new_scope: Callable[..., Scope]
swap_scope: Callable[[Scope | None], Scope | None]
current_scope: Callable[[], Scope | None]
end_scope: _Command

# plans.c
new_plan: Callable[..., Scope]
is_recording: Callable[[], bool]
replay_mode: Callable[[], bool | None]
argument_key: Callable[..., bytes | None]
plan_input: _Op
plan_step: _Command
plan_zero_grad: _Command
plan_assign: _Command
finish_plan: Callable[..., set[object]]
run_plan: Callable[..., tuple[Tensor, ...] | None]

# watch.c
find_change: Callable[..., int]

# caches.c
new_cache: Callable[..., Handle]
cache_length: Callable[..., int]
cache_cut: _Command
cache_branch: Callable[..., Handle]
cache_positions: _Op
attend_cached: _Op

# devices.c
device_name: Callable[..., str]
device_wait: _Command
device_trim: _Command
device_counter: Callable[..., int]
device_blas: Callable[..., int]
device_set_blas: _Command
device_autobatch: Callable[..., int]
device_set_autobatch: _Command
device_watch: _Command
list_devices: Callable[[], list[tuple[bytes, bytes | None, bytes | None]]]

# values.c
input: _Op
read: _Command
read_number: Callable[..., float]
evaluate: _Command
type_name: Callable[[int], str]

# checks.c
check_model: _Command
check_gradients: _Command
check_device: _Command
gradient_reaches: Callable[..., bool]
has_parameters_behind: Callable[[Tensor], bool]
last_report: Callable[[], tuple[Any, ...]]

# exchange.c
@final
class Memory:
    def __buffer__(self, flags: int, /) -> memoryview: ...

_View: TypeAlias = tuple[Memory, int, tuple[int, ...], int, tuple[int, ...]]
share: Callable[..., _View | None]
wrap: Callable[..., Tensor | None]
move: _Op

# dlpack.c
dlpack_export: Callable[..., object]
cuda_stream: Callable[..., tuple[int, int] | None]
dlpack_take: Callable[[object], tuple[Handle, bool]]
dlpack_view: Callable[[Handle], _View]
dlpack_adopt: Callable[..., Tensor | None]

# gradients.c
grad: _Op
vjp: _Op
backward: _Command
detach: _Op
note_move: _Op
swap_grad_mode: Callable[[bool], bool]
is_grad_enabled: Callable[[], bool]
with_gradient: _Op
recompute: Callable[..., Any]

# models.c
seed_parameters: _Command
new_parameter: Callable[..., Handle]
new_parameter_of: Callable[..., Handle]
list_parameters: Callable[..., Handle]
parameter_names: Callable[[Handle], tuple[str, ...]]
parameter_at: Callable[..., Parameter]
swap_parameters: _Command
model_hash: Callable[[Handle], int]
is_table: Callable[..., bool]
is_frozen: Callable[..., bool]
freeze: _Command
parameter_version: Callable[..., int]
parameter_value: _Op
assign: _Command
write_entry: _Command
convert_parameter: _Command

# layers.c
new_linear: Callable[..., Handle]
new_embedding: Callable[..., Handle]
new_layer_norm: Callable[..., Handle]
new_rnn: Callable[..., Handle]
new_tree_lstm: Callable[..., Handle]
new_attention: Callable[..., Handle]
linear: _Op
lookup: _Op
rnn_step: Callable[..., tuple[Tensor, tuple[Tensor | None, ...], tuple[Tensor | None, ...] | None]]
tree_lstm_step: Callable[..., tuple[Tensor, ...]]
attention: _Op

# trainers.c
new_trainer: Callable[..., Handle]
trainer_method: Callable[..., int]
trainer_set: _Command
trainer_get: Callable[..., float]
trainer_set_note: _Command
trainer_set_piecewise: _Command
trainer_update: _Command
trainer_steps: Callable[..., int]
trainer_norm: Callable[..., float]
trainer_restart: _Command
trainer_use_average: _Command
trainer_uses_average: Callable[..., bool]
trainer_save: _Command
trainer_load: _Command
trainer_load_bytes: _Command
new_gradients: Callable[..., Handle]
default_gradients: Callable[..., Handle]
clear_gradients: _Command
clear_gradient: _Command
clear_trainer_gradients: _Command
merge_gradients: _Command
gradient_form: Callable[..., int]
use_gradient: _Op
use_gradient_rows: Callable[..., tuple[Tensor, Tensor]]
assign_gradient: _Command
add_gradient_rows: _Command

# files.c
model_save: _Command
model_load: _Command
open_file: Callable[..., Handle]
file_format: Callable[..., str]
file_tensor_at: Callable[..., tuple[bytes, bytes, tuple[int, ...] | None, int, int, int] | None]
file_note_at: Callable[..., tuple[bytes, bytes] | None]
file_find: Callable[..., int | None]
tensor_of_file: _Op
read_integers: _Command
model_of_file: Callable[..., Handle]

# onnx.c and onnx_session.c, in a build with libequigrad-onnx
onnx_load: Callable[..., Handle]
onnx_load_bytes: Callable[..., Handle]
onnx_inspect: Callable[..., Handle]
onnx_save: _Command
onnx_model: Callable[[Handle], Handle]
onnx_describe: Callable[[Handle], dict[str, Any]]
onnx_parameter_name: Callable[[Handle, str], str | None]
onnx_apply: Callable[..., list[Tensor]]
onnx_session: Callable[[Handle, int], Handle]
onnx_run: Callable[..., list[tuple[tuple[int, ...], int, Any]]]

# random.c
new_generators: Callable[[int], Handle]
generator_state: Callable[..., tuple[int, int, int]]
set_generator_state: _Command

# The ops.
abs: _Op
acos: _Op
acosh: _Op
add: _Op
add_n: _Op
affine: _Op
arange: _Op
arange_indices: _Op
argmax: _Op
argmax_index: _Op
asin: _Op
asinh: _Op
atan: _Op
atanh: _Op
attend: _Op
average_pool: _Op
batch_norm: _Op
batch_statistics: _Op
binary_log_loss: _Op
bit_cast: _Op
bitwise_and: _Op
bitwise_not: _Op
bitwise_or: _Op
bitwise_xor: _Op
broadcast: _Op
cast: _Op
ceil: _Op
circ_conv: _Op
circ_corr: _Op
concat: _Op
constant: _Op
constant_integer: _Op
constrained_softmax: _Op
contract3d_1d: _Op
contract3d_1d_1d: _Op
conv: _Op
conv2d: _Op
convert: _Op
cos: _Op
cosh: _Op
cross_entropy: _Op
cross_entropy_ignoring: _Op
cube: _Op
cumprod: _Op
cumsum: _Op
dequantize: _Op
det: _Op
div: _Op
dot: _Op
dropout: _Op
elu: _Op
equal: _Op
erf: _Op
exp: _Op
expm1: _Op
filter1d_narrow: _Op
fit_quantization: _Op
floor: _Op
fmod: _Op
fold_rows: _Op
gelu: _Op
gelu_tanh: _Op
greater: _Op
greater_equal: _Op
group_norm: _Op
hinge: _Op
huber_distance: _Op
hypot: _Op
instance_norm: _Op
integer_conv: _Op
integer_matmul: _Op
integer_product: _Op
inverse: _Op
kmax_pool: _Op
kmh_ngram: _Op
l1_distance: _Op
l2_norm: _Op
layer_norm: _Op
less: _Op
less_equal: _Op
lgamma: _Op
log: _Op
log1p: _Op
log_sigmoid: _Op
log_softmax: _Op
logdet: _Op
logsumexp: _Op
logsumexp_n: _Op
lstm_cell: _Op
lstm_fused_cell: _Op
lstm_fused_output: _Op
lstm_gates: _Op
lstm_output: _Op
matmul: _Op
max: _Op
max_pool: _Op
max_pool2d: _Op
max_pool_indices: _Op
maximum: _Op
maximum_n: _Op
mean: _Op
mean_n: _Op
min: _Op
minimum: _Op
moment: _Op
mul: _Op
neg: _Op
noise: _Op
not_equal: _Op
one_hot: _Op
pad: _Op
pairwise_rank_loss: _Op
pick: _Op
poisson_loss: _Op
pow: _Op
prod: _Op
quantize: _Op
random_bernoulli: _Op
random_gumbel: _Op
random_normal: _Op
random_uniform: _Op
relu: _Op
remainder: _Op
reshape: _Op
reshape_to_batch: _Op
resize: _Op
restricted_log_softmax: _Op
rms_norm: _Op
rotary: _Op
rotary_frequencies: _Op
rotary_table: _Op
round: _Op
round_even: _Op
sample: _Op
scale_gradient: _Op
scaled_integer_matmul: _Op
scatter: _Op
scatter_slices: _Op
selu: _Op
shift_left: _Op
shift_right: _Op
sigmoid: _Op
sign: _Op
silu: _Op
sin: _Op
sinh: _Op
slice: _Op
softmax: _Op
softsign: _Op
sparse: _Op
sparsemax: _Op
sparsemax_loss: _Op
sqrt: _Op
square: _Op
squared_distance: _Op
squared_norm: _Op
stack: _Op
std: _Op
stop_gradient: _Op
sub: _Op
sum: _Op
sum_pool: _Op
take: _Op
take_along: _Op
tan: _Op
tanh: _Op
top_indices: _Op
transpose: _Op
truncating_div: _Op
weight_norm: _Op
where: _Op
