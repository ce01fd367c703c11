"""The extension, which wraps the C API."""

from collections.abc import Callable, Sequence

version: str

class CompileError(ValueError):
    """The source was refused. The message holds the compiler's diagnostics."""

class Device:
    @staticmethod
    def open_gpu(ordinal: int, /) -> Device: ...
    @staticmethod
    def create_emulator() -> Device: ...
    @property
    def name(self) -> str: ...
    @property
    def chip(self) -> str: ...
    @property
    def description(self) -> str: ...
    def allocate_zeros(self, size: int, /) -> int: ...
    def find_max_cluster_size(self) -> int: ...
    def get_capture(self, stream: int, /) -> int:
        """Returns a number that is unique to the stream's capture, or 0."""

    def synchronize(self, stream: int, /) -> None: ...

class Options:
    def __init__(
        self,
        chip: str,
        plan: str,
        argument_attributes: str,
        batch_invariant: bool,
        for_emulator: bool,
        tuning_file: bytes,
        max_cluster_size: int,
        /,
        as_cubin: bool = False,
        allow_device_code: bool = False,
        gpu: str = "",
    ) -> None: ...

# The element type, whether it is a buffer and is written, the sizes, the strides.
_ValueType = tuple[str, bool, bool, list[int | None], list[int | None]]

class Module:
    @staticmethod
    def compile(source: bytes, options: Options, /) -> Module: ...
    @staticmethod
    def deserialize(data: bytes, /) -> Module: ...
    def serialize(self) -> bytes: ...
    @property
    def image(self) -> bytes: ...
    @property
    def manifest(self) -> str: ...
    @property
    def warnings(self) -> str: ...
    @property
    def explanation(self) -> str: ...
    @property
    def functions(self) -> list[tuple[str, list[_ValueType], list[_ValueType]]]: ...

class LoadedModule:
    def __init__(self, module: Module, device: Device, /) -> None: ...

class Call:
    def __init__(
        self,
        loaded: LoadedModule,
        function: int,
        arguments: Sequence[tuple[Sequence[int], Sequence[int]] | int],
        /,
    ) -> None:
        """An argument is a buffer's sizes and strides, or a scalar's bits."""

    @property
    def ticket_bytes(self) -> int: ...
    @property
    def scratch_bytes(self) -> int: ...
    @property
    def result_shapes(self) -> list[list[int]]: ...
    def run(
        self, operands: list[object], stream: int, tickets: int, workspace: object, /
    ) -> None:
        """Runs on the arguments and then the results.

        An operand is an address or a scalar's bits, a float for an f32 or an f64,
        or a tensor with DLPack's C exchange API. If `tickets` is 0, the workspace
        must have room for them too, and they are zeroed on the stream.
        """

xla_cpu_handler: object
xla_cuda_handler: object

def register_xla_call(
    key: str, ordinal: int, call: Call, scalars: Sequence[float], /
) -> None:
    """Has XLA's handlers run `call` on that device for a custom call with `key`.

    Its operands are the buffers among the arguments, but for the last. That is its
    first result, and the workspace its second. A key keeps its first call for good.
    """

def identify(tensors: tuple[object, ...], /) -> bytes:
    """Takes PyTorch's tensors, and refuses one that its storage cannot hold."""

def read_capsule(capsule: object, /) -> tuple[int, list[int], list[int]]:
    """Returns the address, the sizes and the strides, if there are any."""

def is_worth_splitting(
    chip: str, m: int, n: int, k: int, is_dynamic: bool, is_half: bool, /
) -> bool: ...
def tune(
    device: Device,
    source: bytes,
    options: Options,
    candidates: int,
    report: Callable[[str, str, int, int, float, bool], None],
    /,
) -> None: ...
def compile_main(arguments: Sequence[bytes], /) -> int: ...
def opt_main(arguments: Sequence[bytes], /) -> int: ...
def run_main(arguments: Sequence[bytes], /) -> int: ...
